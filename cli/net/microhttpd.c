/* Finds libmicrohttpd's shared library, and fills in the table of its functions. */
#include "net/microhttpd.h"

microhttpd_api microhttpd;

cmill_status load_microhttpd(cmill_error *error) {
    static const char *const files[] = {MICROHTTPD_FILES, NULL};
    static const char *const functions[] = {MICROHTTPD_FUNCTIONS(FUNCTION_NAME) NULL};
    void *library = cmill_library_open(files, error);
    if (library && cmill_library_bind(library, &microhttpd, functions, error) == CMILL_OK)
        return CMILL_OK;
    return FAIL(error, CMILL_ERROR_IO,
                "answering HTTP needs libmicrohttpd (the package libmicrohttpd12 on Debian and "
                "Ubuntu): %s",
                error->message);
}
