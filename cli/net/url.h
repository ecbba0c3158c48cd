/* Parses and checks the URL of a server, as the user gave it. */
#ifndef CMILL_CLI_NET_URL_H
#define CMILL_CLI_NET_URL_H

#include "checkmill/core.h"

typedef enum {
    URL_WEB,     /* http(s)://; the paths of an API are appended to it */
    URL_RPC,     /* http(s):// or ws(s)://; it is used unchanged */
    URL_STRATUM, /* stratum+tcp://, stratum+ssl://, their short forms or none, with a port */
    URL_PROXY    /* a kind of proxy that libcurl knows, or no scheme for SOCKS5 */
} url_kind;

enum { MAX_URL_LENGTH = 2000 };

typedef struct {
    /* This form is for libcurl, and starts with http:// or https:// unless it is a proxy's. */
    char address[MAX_URL_LENGTH + 16];
    /* This form is for messages. It has no user or path, since either may contain a key. */
    char name[300];
    /* This form is for comparing. It is the same for every way of writing one server's URL. */
    char identity[MAX_URL_LENGTH + 320];
    char host[261]; /* in lower case; an IPv6 address is in brackets */
    bool is_secure, is_loopback;
} server_url;

typedef struct {
    char text[320];
} shown_url;

/* Returns a URL's identity for a message, with "/..." in place of any path. */
shown_url url_without_path(const char *identity);

/* Parses `text`, which is the value of `option`. The message of a failure names the option but does
 * not repeat the text, which may contain a password. */
cmill_status parse_url(server_url *url, const char *option, const char *text, url_kind kind,
                       cmill_error *error);

#endif
