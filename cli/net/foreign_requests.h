/* Keeps web pages away from a server that asks for no key. A browser lets any page send requests to
 * an address on the user's machine, and lets it read the replies if the page's own name has been
 * made to lead there. The first kind of request has the page's Origin, and the second has its name
 * as Host. */
#ifndef CMILL_CLI_NET_FOREIGN_REQUESTS_H
#define CMILL_CLI_NET_FOREIGN_REQUESTS_H

#include <stdbool.h>

typedef struct {
    bool is_loopback;  /* The server listens on loopback, so no other address can lead to it. */
    const char *host;  /* the name that it was told to listen on */
    const char *names; /* more names that are its own, separated by commas; may be NULL */
} own_names;

/* Takes a request's Host and Origin headers, either of which may be NULL. */
bool is_foreign_request(const own_names *own, const char *host, const char *origin);

#endif
