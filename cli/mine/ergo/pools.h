/* Mines for a list of pools, in order of preference. Each pool has a thread, which stays connected
 * only while every pool before it is failing. The miner works for the first pool that has a job. So
 * it fails over when a pool breaks, and returns to that pool without a gap. */
#ifndef CMILL_CLI_MINE_ERGO_POOLS_H
#define CMILL_CLI_MINE_ERGO_POOLS_H

#include "mine/ergo/dispatcher.h"
#include "mine/ergo/stratum.h"
#include "net/channel.h"

enum { MAX_POOLS = 16, MAX_UNANSWERED_SHARES = 32 };

typedef struct pool_list pool_list;

/* A share, which is a find for a pool, that has been sent and not yet answered. */
typedef struct {
    uint64_t id; /* of the request; 0 if this entry is free */
    double sent; /* when, by the monotonic clock */
    ergo_find find;
} sent_share;

typedef struct {
    pool_list *list;
    server_url url;
    pool_login login;
    channel stream;
    bool is_failing;
    bool is_refusing;  /* whether it refused the login */
    unsigned failures; /* in a row, which set the pause before reconnecting */

    /* The rest describes the current connection. */
    stratum_session session;
    bool is_ready; /* whether it has a job that can be mined */
    /* Jobs that arrive together are noted here, and only the last is passed to the dispatcher. */
    bool has_new_job, voids_older_jobs;
    double connected, last_received, last_job, last_notice; /* by the monotonic clock */
    uint64_t next_id;
    unsigned unanswered_in_a_row;
    sent_share shares[MAX_UNANSWERED_SHARES];
} pool_connection;

struct pool_list {
    ergo_dispatcher *dispatcher;
    pool_connection pools[MAX_POOLS];
    size_t count;
    pool_connection *active; /* the pool that is being mined for, or NULL */
};

/* Starts a thread for each pool. */
void pools_connect(pool_list *self);

#endif
