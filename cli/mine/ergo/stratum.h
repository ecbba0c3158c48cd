/* Stratum, the protocol of mining pools, in the dialects that Ergo's pools speak. A session is
 * given the bytes that arrive, and reports events to a listener. It uses no socket or clock, so it
 * can be fuzzed, and it needs no lock. */
#ifndef CMILL_CLI_MINE_ERGO_STRATUM_H
#define CMILL_CLI_MINE_ERGO_STRATUM_H

#include "mine/ergo/work.h"
#include "net/json_reader.h"

enum { MAX_STRATUM_LINE = 64 << 10, FIRST_SHARE_ID = 10 };

typedef struct {
    const char *user, *password;
    bool multiplies_target; /* --multiply-target */
    bool asks_for_prefixes; /* --extranonce-subscribe */
} pool_login;

typedef enum {
    STRATUM_SEND,        /* The listener is to send `message`. */
    STRATUM_REFUSED,     /* The pool refused the login, for the reason in `text`. */
    STRATUM_JOB,         /* The session's job has changed, or can now be mined. */
    STRATUM_ZERO_TARGET, /* The job's target is zero, so there is none until the next. */
    STRATUM_VERDICT,     /* The pool has answered the share `id`. */
    STRATUM_NOTICE,      /* `text` is for the operator. */
    STRATUM_LINE,        /* The pool sent `line`, which is about to be parsed. */
    STRATUM_RECONNECT,   /* The pool asks for a new connection, to the host in `text`. */
    STRATUM_DIFFICULTY,  /* The pool set a difficulty other than 1, which is not being used. */
} stratum_event_kind;

typedef struct {
    stratum_event_kind kind;
    const json_t *message;
    const char *text; /* from the pool, and not escaped */
    bool voids_older_jobs;
    uint64_t id;
    bool is_accepted, is_stale;
    const char *line; /* It has no terminator. */
    size_t line_size;
    uint64_t port, wait_seconds; /* of a new connection; each is 0 if the pool gave none */
} stratum_event;

typedef cmill_status stratum_listener(void *state, const stratum_event *event, cmill_error *error);

typedef struct {
    const pool_login *login;
    stratum_listener *listen;
    void *listener;

    bool is_subscribed, is_authorized;
    bool has_job;  /* whether the pool has sent one whose target is not zero */
    bool is_early; /* whether it is the early dialect, which sends targets apart from jobs */
    ergo_work job;
    u256 given_target; /* as the pool sent it, before any multiplying by `difficulty` */
    double difficulty;
    nonce_range next_nonces; /* those that the pool's prefix allows, from the next job on */

    size_t line_size;
    char line[MAX_STRATUM_LINE];
} stratum_session;

/* Starts a session, and has the listener send its first request. */
cmill_status stratum_begin(stratum_session *self, const pool_login *login, stratum_listener *listen,
                           void *listener, cmill_error *error);

/* Processes bytes from the pool, which need not be whole lines. It fails on a line that breaks the
 * protocol, or if the listener fails. */
cmill_status stratum_feed(stratum_session *self, const char *bytes, size_t size,
                          cmill_error *error);

/* Has the listener send a share. Its `id` is FIRST_SHARE_ID or more. */
cmill_status stratum_submit(stratum_session *self, uint64_t id, const ergo_work *job,
                            uint64_t nonce, cmill_error *error);

#endif
