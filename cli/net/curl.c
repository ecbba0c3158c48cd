/* Finds libcurl's shared library, and fills in the table of its functions. */
#include "net/curl.h"

#include <errno.h>

curl_api libcurl;

cmill_status load_curl(cmill_error *error) {
    static const char *const files[] = {CURL_FILES, NULL};
    static const char *const functions[] = {CURL_FUNCTIONS(FUNCTION_NAME) NULL};
    if (libcurl.curl_global_init) return CMILL_OK;
    void *library = cmill_library_open(files, error);
    if (!library || cmill_library_bind(library, &libcurl, functions, error) != CMILL_OK)
        return FAIL(error, CMILL_ERROR_IO, "talking to a server needs libcurl 7.68 or later: %s",
                    error->message);
    errno = 0;
    if (libcurl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) return CMILL_OK;
    if (errno == ENOMEM) return FAIL_MEMORY(error, "libcurl");
    return FAIL(error, CMILL_ERROR_IO, "libcurl failed to start");
}
