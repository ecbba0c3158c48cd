/* The libcurl handles of one thread's talk with one server, under HTTP and stratum alike. */
#ifndef CMILL_CLI_NET_CHANNEL_H
#define CMILL_CLI_NET_CHANNEL_H

#include "mine/miner.h"
#include "net/curl.h"
#include "net/url.h"

#define USER_AGENT "checkmill/" CMILL_VERSION

typedef struct {
    miner *miner;
    const server_url *url;
    const char *ca_file; /* NULL for the system's */
    CURLM *multi;
    CURL *easy; /* of the transfer in hand */
    char complaint[CURL_ERROR_SIZE];
} channel;

/* Connects to nothing yet. `url` must outlive the channel. */
cmill_status channel_open(channel *self, miner *owner, const server_url *url, cmill_error *error);

/* Harmless on a zeroed struct. */
void channel_close(channel *self);

/* Makes self->easy for the server's address with `path` added. Certificates are verified, and
 * redirects are not followed. */
cmill_status channel_prepare(channel *self, const char *path, double timeout, cmill_error *error);

/* Runs the transfer, without the lock. It is CMILL_CANCELLED `patience` seconds after a stop. */
cmill_status channel_perform(channel *self, double patience, cmill_error *error);

/* Ends the transfer. Harmless if there is none. */
void channel_release(channel *self);

#define SET_OPTION(self, name, value) libcurl.curl_easy_setopt((self)->easy, name, value)

#endif
