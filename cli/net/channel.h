/* A channel is one thread's connection to one server, through libcurl. HTTP requests (http.h) and
 * plain streams (stream.h) both run over a channel. */
#ifndef CMILL_CLI_NET_CHANNEL_H
#define CMILL_CLI_NET_CHANNEL_H

#include "net/curl.h"
#include "net/url.h"

#include <stdatomic.h>

#define USER_AGENT "checkmill/" CMILL_VERSION

/* What a channel needs from the program that uses it. That program holds a lock of its own when it
 * calls a channel, and the channel releases the lock whenever it waits for the network. Each
 * function is given `state`. */
typedef struct {
    void *state;
    void (*lock)(void *state);
    void (*unlock)(void *state);
    /* Waits for this long with the lock released, or until the program starts to stop. */
    void (*sleep)(void *state, double seconds);
    /* Returns the monotonic time at which the program started to stop, or INFINITY if it has not.
     * It is called with the lock held. */
    double (*stop_time)(void *state);
    /* This becomes true when the program starts to stop. It is read without the lock. */
    const atomic_bool *is_stopping;
    /* If this is set, it is given each message to or from `server`, with its secrets hidden. */
    void (*trace)(void *state, const char *server, bool is_sent, const char *text);
    /* Whenever the program changes this number, the next request gets a new connection. */
    const unsigned *reconnects;
} channel_owner;

/* The texts and the URL must outlive the channel. */
typedef struct {
    channel_owner owner;
    const server_url *url;
    double timeout;      /* the seconds that the server may take to answer */
    const char *ca_file; /* the certificate authorities to trust; NULL for the system's */
    /* If this is set, the server's public key must have one of these hashes. Its certificate is
     * then checked only if there is a `ca_file`. */
    const char *pins;
    const char *proxy; /* a URL, "none", or NULL for the one that the environment names */
} channel_settings;

typedef struct {
    channel_owner owner;
    const server_url *url;
    double timeout;
    const char *ca_file, *pins;
    enum { PROXY_FROM_ENVIRONMENT, PROXY_NONE, PROXY_GIVEN } proxy_kind;
    server_url proxy;
    unsigned reconnects; /* the owner's number when the last transfer began */

    /* No HTTP request is sent before this monotonic time. It points to `own_quiet_until`, unless
     * several channels to one server share it. */
    double *quiet_until, own_quiet_until;
    double request_gap; /* the least seconds from a reply to the next request */

    /* These say what to hide in a server's text (secrets.h). Each secret ends with a NUL, and an
     * empty one ends the list. */
    char secrets[16 << 10];
    void (*hide_more)(char *text);

    CURLM *multi;
    CURL *easy;                         /* the current transfer, or NULL */
    char curl_message[CURL_ERROR_SIZE]; /* libcurl's description of a failure */
} channel;

/* Sets up a channel, without connecting yet. */
cmill_status channel_open(channel *self, const channel_settings *settings, cmill_error *error);

/* Ends any transfer and frees the channel. It is harmless on a zeroed struct. */
void channel_close(channel *self);

/* Creates the transfer self->easy, for the server's address followed by `path`. The server must
 * prove who it is, and redirects are not followed. */
cmill_status channel_prepare(channel *self, const char *path, double timeout, cmill_error *error);

/* Runs the transfer, with the owner's lock released. It gives up with CMILL_CANCELLED
 * `grace_seconds` after the owner starts to stop. */
cmill_status channel_perform(channel *self, double grace_seconds, cmill_error *error);

/* Ends the transfer, if there is one. */
void channel_release(channel *self);

/* Waits before a request is tried again. The wait ends early if the owner starts to stop. */
static inline void channel_pause(const channel *self, double seconds) {
    self->owner.sleep(self->owner.state, seconds);
}

static inline void channel_lock_owner(const channel *self) {
    self->owner.lock(self->owner.state);
}

static inline void channel_unlock_owner(const channel *self) {
    self->owner.unlock(self->owner.state);
}

/* Sets one of libcurl's options on the current transfer. */
#define SET_OPTION(self, name, value) libcurl.curl_easy_setopt((self)->easy, name, value)

#endif
