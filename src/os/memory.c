/* Checks that there is room for a large allocation. This file also has cmill_free, which releases
 * the results that the public API allocates. */
#include "os/memory.h"

#include "base/error.h"
#include "base/size_text.h"
#include "os/resources.h"

#include <inttypes.h>
#include <stdlib.h>

void cmill_free(void *memory) {
    free(memory);
}

cmill_status cmill_pages_reserve(pages *memory, uint64_t size, const char *what,
                                 cmill_error *error) {
    /* Finding the available memory reads a dozen files, so a small allocation skips it. */
    const uint64_t available = size > 16 * MIB ? cmill_available_memory("") + memory->size : size;
    if (size > available)
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%s needs %s of memory (%" PRIu64 " bytes) but only %s is available; free "
                    "some or use a larger machine",
                    what, cmill_size_text(size).text, size, cmill_size_text(available).text);
    cmill_pages_release(memory);
    if (!cmill_pages_allocate(memory, size, true))
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%s needs %s of memory (%" PRIu64
                    " bytes), which the system refused; check " MEMORY_LIMITS,
                    what, cmill_size_text(size).text, size);
    return CMILL_OK;
}
