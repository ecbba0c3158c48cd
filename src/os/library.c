/* Fills a table with the functions of a library. Loading one is the job of posix/ or windows/. */
#include "os/library.h"

#include "base/error.h"

#include <string.h>

cmill_status cmill_library_bind(void *library, void *table, const char *const *names,
                                cmill_error *error) {
    for (size_t i = 0; names[i]; i++) {
        void *function = cmill_library_function(library, names[i]);
        if (!function)
            return FAIL(error, CMILL_ERROR_DEVICE, "its library lacks %s; upgrade it", names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return CMILL_OK;
}
