/* Loads libcurl when a command first needs it. If it were linked, it and the thirty libraries that
 * it needs would add 7 ms to the start of every command. */
#ifndef CMILL_CLI_NET_CURL_H
#define CMILL_CLI_NET_CURL_H

#include "base/error.h"
#include "os/library.h"

#include <curl/curl.h>

#define CURL_FUNCTIONS(X)                                                                          \
    X(curl_global_init)                                                                            \
    X(curl_free)                                                                                   \
    X(curl_getdate)                                                                                \
    X(curl_slist_append)                                                                           \
    X(curl_slist_free_all)                                                                         \
    X(curl_url)                                                                                    \
    X(curl_url_set)                                                                                \
    X(curl_url_get)                                                                                \
    X(curl_url_cleanup)                                                                            \
    X(curl_easy_init)                                                                              \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_send)                                                                              \
    X(curl_easy_recv)                                                                              \
    X(curl_easy_strerror)                                                                          \
    X(curl_easy_cleanup)                                                                           \
    X(curl_multi_setopt)                                                                           \
    X(curl_multi_init)                                                                             \
    X(curl_multi_add_handle)                                                                       \
    X(curl_multi_perform)                                                                          \
    X(curl_multi_poll)                                                                             \
    X(curl_multi_wakeup)                                                                           \
    X(curl_multi_info_read)                                                                        \
    X(curl_multi_remove_handle)                                                                    \
    X(curl_multi_cleanup)

/* libcurl's header defines macros with these names, which would also expand where the names are
 * used as members of curl_api. */
#undef curl_easy_setopt
#undef curl_easy_getinfo
#undef curl_multi_setopt

typedef struct {
    CURL_FUNCTIONS(FUNCTION_POINTER)
} curl_api;

/* These are libcurl's functions, which can be called once load_curl has succeeded. */
extern curl_api libcurl;

/* Loads and initialises libcurl. Call it before any thread starts. A second call does nothing. */
cmill_status load_curl(cmill_error *error);

#endif
