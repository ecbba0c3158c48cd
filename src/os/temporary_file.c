/* Chooses the folder for temporary files, and creates them. */
#include "os/temporary_file.h"

#include "base/error.h"
#include "os/posix_file.h"

#include <stdlib.h>
#include <unistd.h>

const char *cmill_temporary_folder(const char *chosen) {
    if (chosen) return chosen;
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

cmill_status cmill_temporary_check_folder(const char *folder, cmill_error *error) {
    int descriptor;
    TRY(cmill_open_unnamed(folder, &descriptor, error));
    close(descriptor);
    return CMILL_OK;
}

cmill_status cmill_temporary_open(output_file *file, const char *folder, cmill_error *error) {
    *file = (output_file){.path = folder};
    return cmill_open_unnamed(folder, &file->descriptor, error);
}

void cmill_temporary_read_back(input_file *input, const output_file *written, uint64_t size) {
    cmill_input_close(input);
    input->descriptor = written->descriptor;
    input->size = size;
}
