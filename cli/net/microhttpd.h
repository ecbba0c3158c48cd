/* Loads libmicrohttpd when a command first needs it. If it were linked, it and GnuTLS would slow
 * the start of every command. */
#ifndef CMILL_CLI_NET_MICROHTTPD_H
#define CMILL_CLI_NET_MICROHTTPD_H

#include "base/error.h"
#include "os/library.h"

#include <microhttpd.h>

#define MICROHTTPD_FUNCTIONS(X)                                                                    \
    X(MHD_start_daemon)                                                                            \
    X(MHD_quiesce_daemon)                                                                          \
    X(MHD_stop_daemon)                                                                             \
    X(MHD_get_connection_info)                                                                     \
    X(MHD_lookup_connection_value)                                                                 \
    X(MHD_create_response_from_buffer)                                                             \
    X(MHD_add_response_header)                                                                     \
    X(MHD_queue_response)                                                                          \
    X(MHD_destroy_response)

typedef struct {
    MICROHTTPD_FUNCTIONS(FUNCTION_POINTER)
} microhttpd_api;

/* These are libmicrohttpd's functions, which can be called once load_microhttpd has succeeded. */
extern microhttpd_api microhttpd;

/* Loads libmicrohttpd. Calls must not overlap. */
cmill_status load_microhttpd(cmill_error *error);

#endif
