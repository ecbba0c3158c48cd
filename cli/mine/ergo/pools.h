/* Mining for pools. Each has a thread, which connects while every pool before it is failing. The
 * first that has a job is mined for, so the miner fails over, and comes back without a gap. */
#ifndef CMILL_CLI_MINE_ERGO_POOLS_H
#define CMILL_CLI_MINE_ERGO_POOLS_H

#include "mine/ergo/dispatcher.h"
#include "mine/ergo/stratum.h"
#include "net/channel.h"

enum { MAX_POOLS = 16, MAX_UNANSWERED_SHARES = 32 };

typedef struct pool_list pool_list;

typedef struct {
    uint64_t id; /* 0 for a free place */
    double sent;
    ergo_find find;
} sent_share;

typedef struct {
    pool_list *list;
    server_url url;
    pool_login login;
    channel stream;
    bool is_failing, is_refusing;
    unsigned failures;

    /* Of the connection in hand. */
    stratum_session session;
    bool is_ready;
    bool has_news, voids_older_jobs; /* the board hears only the last job of a burst */
    double connected, last_heard, last_job, last_notice;
    uint64_t next_id;
    unsigned unanswered_in_a_row;
    sent_share shares[MAX_UNANSWERED_SHARES];
} pool_link;

struct pool_list {
    ergo_board *board;
    pool_link pools[MAX_POOLS];
    size_t count;
    pool_link *active;
};

void pools_connect(pool_list *self);

#endif
