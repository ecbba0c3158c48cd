/* Mines for a list of pools, in order of preference. Each pool has a thread, which stays connected
 * only while every pool before it is failing. The miner works for the first pool that has a job. So
 * it fails over when a pool breaks, and returns to that pool without a gap. */
#ifndef CMILL_CLI_MINE_ERGO_POOLS_H
#define CMILL_CLI_MINE_ERGO_POOLS_H

#include "mine/ergo/dispatcher.h"
#include "mine/ergo/stratum.h"
#include "net/channel.h"

enum { MAX_POOLS = 16, MAX_UNANSWERED_SHARES = 32, MAX_LOGIN_LENGTH = 1200 };

typedef struct pool_list pool_list;

/* A share, which is a find for a pool, that has been sent and not yet answered. */
typedef struct {
    uint64_t id; /* of the request; 0 if this entry is free */
    double sent; /* when, by the monotonic clock */
    ergo_find find;
} sent_share;

typedef struct {
    pool_list *list;
    server_url given_url, url; /* The second has another port if the pool has asked for that. */
    pool_login login;
    char
        user_and_worker[2 * MAX_LOGIN_LENGTH + 2]; /* the login's user, if --worker is part of it */
    channel stream;
    bool is_failing;
    bool is_refusing;   /* whether it refused the login */
    bool has_logged_in; /* whether it has ever taken the login */
    unsigned failures;  /* in a row, which set the pause before reconnecting */
    /* These count the connections that ended with work uncredited, and the times that the pool was
     * left for that. A few accepted shares in a row clear both. */
    unsigned fruitless_connections, times_left;
    unsigned accepted_in_a_row;
    bool has_explained_difficulty, has_explained_prefix;
    bool refuses_late_finds; /* whether it has refused a share of a job that had ended */
    /* These are the nonces that the miner last reconnected to be rid of, and when it did so. */
    nonce_range spent_nonces;
    double renewed;

    /* The rest describes the current connection. One that is made only for a new prefix goes on
     * with the counts of the last. */
    stratum_session session;
    bool is_ready; /* whether it has a job that can be mined */
    /* Jobs that arrive together are noted here, and only the last is passed to the dispatcher. */
    bool has_new_job, voids_older_jobs;
    bool has_reported_idling; /* whether the operator knows that this job's nonces are spent */
    /* These are by the monotonic clock. */
    double connected, last_received, last_job, last_notice, last_accepted, last_refusal;
    uint64_t next_id;
    unsigned unanswered_in_a_row, refused_in_a_row;
    unsigned reconnects; /* the miner's count when this connection last looked at it */
    sent_share shares[MAX_UNANSWERED_SHARES];
    /* These say why the connection ended. */
    enum { ENDED_PLAINLY, ENDED_ON_REQUEST, ENDED_BY_WATCHDOG, ENDED_FOR_PREFIX } ending;
    uint64_t requested_port, requested_wait;
} pool_connection;

struct pool_list {
    ergo_dispatcher *dispatcher;
    pool_connection pools[MAX_POOLS];
    size_t count;
    pool_connection *active; /* the pool that is being mined for, or NULL */
};

static inline miner *miner_of(const pool_connection *self) {
    return self->list->dispatcher->miner;
}

/* Returns whether every pool before this one is failing. */
bool pool_is_wanted(const pool_connection *self);

/* Records whether a pool has a job that can be mined, and mines for the first pool that has. */
void pool_set_ready(pool_connection *self, bool is_ready);

/* Starts a thread for each pool. */
void pools_connect(pool_list *self);

#endif
