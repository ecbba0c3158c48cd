/* Where a server is, as the user gave it. */
#ifndef CMILL_CLI_NET_URL_H
#define CMILL_CLI_NET_URL_H

#include "checkmill/core.h"

typedef enum {
    URL_WEB,    /* http(s)://, which paths are added to */
    URL_RPC,    /* http(s):// or ws(s)://, used as it stands */
    URL_STRATUM /* stratum+tcp:// or stratum+ssl://, with a port */
} url_kind;

enum { LONGEST_URL = 2000 };

typedef struct {
    char address[LONGEST_URL + 16];   /* for libcurl: http:// or https:// */
    char name[300];                   /* to show: no user or path, either of which may hold a key */
    char identity[LONGEST_URL + 320]; /* the same for each way to write one server */
    bool is_secure, is_loopback;
} server_url;

/* `option` is named in messages; the text is not, since it may hold a password. */
cmill_status parse_url(server_url *url, const char *option, const char *text, url_kind kind,
                       cmill_error *error);

#endif
