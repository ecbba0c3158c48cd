/* Ergo's stratum dialects, apart from any socket or clock. None of this needs the miner's lock. */
#ifndef CMILL_CLI_MINE_ERGO_STRATUM_H
#define CMILL_CLI_MINE_ERGO_STRATUM_H

#include "mine/ergo/work.h"
#include "net/json_reader.h"

enum { LONGEST_STRATUM_LINE = 64 << 10, FIRST_SHARE_ID = 10 };

typedef struct {
    const char *user, *password;
    bool multiplies_target, asks_for_prefixes;
} pool_login;

typedef enum {
    STRATUM_SEND,        /* `message` is to be sent */
    STRATUM_REFUSED,     /* the login, for the reason in `text` */
    STRATUM_JOB,         /* the session's has changed, or can now be mined */
    STRATUM_ZERO_TARGET, /* the session has no job until the next */
    STRATUM_VERDICT,     /* on the share `id` */
    STRATUM_NOTICE,      /* `text` is for the operator */
} stratum_event_kind;

typedef struct {
    stratum_event_kind kind;
    const json_t *message;
    const char *text; /* the pool's own, not escaped */
    bool voids_older_jobs;
    uint64_t id;
    bool is_accepted, is_stale;
} stratum_event;

typedef cmill_status stratum_listener(void *state, const stratum_event *event, cmill_error *error);

typedef struct {
    const pool_login *login;
    stratum_listener *listen;
    void *listener;

    bool is_subscribed, is_authorized;
    bool has_job;  /* one has been notified, and its target is not zero */
    bool is_early; /* the early dialect, whose target comes apart from its jobs */
    ergo_work job;
    u256 given_target; /* before any multiplying */
    double difficulty;
    nonce_range next_nonces; /* from the next notify on */

    size_t line_size;
    char line[LONGEST_STRATUM_LINE];
} stratum_session;

/* Has the listener send the first request. */
cmill_status stratum_begin(stratum_session *self, const pool_login *login, stratum_listener *listen,
                           void *listener, cmill_error *error);

/* Takes bytes as they arrive. Fails on a line that breaks the protocol, or if the listener does. */
cmill_status stratum_feed(stratum_session *self, const char *bytes, size_t size,
                          cmill_error *error);

/* Has the listener send a share. Its `id` is FIRST_SHARE_ID or more. */
cmill_status stratum_submit(stratum_session *self, uint64_t id, const ergo_work *job,
                            uint64_t nonce, cmill_error *error);

#endif
