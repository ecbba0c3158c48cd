/* Fuzzes the reader of the pickle in which PyLate keeps its ids. */
#include "collection/import/pickled_ids.h"
#include "fuzz.h"

#include <unistd.h>

enum { DOCUMENTS = 3 };

/* Any text that it gives lies within the file, and it refuses anything else as damaged. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[] = "/tmp/checkmill-fuzz-XXXXXX";
    const int file = mkstemp(path);
    expect(file >= 0 && write(file, data, size) == (ssize_t)size && close(file) == 0);
    pickled_ids ids = {0};
    cmill_error error;
    const cmill_status status = cmill_pickled_ids_read(&ids, path, DOCUMENTS, &error);
    unlink(path);
    expect(status == CMILL_OK || cmill_error_cause(&error) == CMILL_CAUSE_DAMAGED);
    for (size_t i = 0; status == CMILL_OK && i < DOCUMENTS; i++) {
        const uint8_t *text = (const uint8_t *)ids.ids[i].text;
        expect(!text || (text >= ids.pickle && text + ids.ids[i].size <= ids.pickle + size));
    }
    cmill_pickled_ids_release(&ids);
    return 0;
}
