/* What the threads of webcash mine share. */
#ifndef CMILL_CLI_MINE_WEBCASH_STATE_H
#define CMILL_CLI_MINE_WEBCASH_STATE_H

#include "mine/webcash/finds.h"
#include "mine/webcash/server.h"
#include "mine/workers.h"

typedef struct {
    miner *miner;
    server_url url;
    channel polling, settling;
    journal finds;

    webcash_target target;
    uint64_t target_serial; /* 0 until there is a target */
    double target_heard;    /* monotonic */
    double clock_offset;    /* the server's clock, less the monotonic one */

    int64_t backlog;     /* finds not yet reported */
    int64_t accepted;    /* reports, with those that an earlier run left unreplaced */
    bool has_unanswered; /* a report whose fate this run gave up learning */
} webcash_miner;

/* ---- target.c ---- */

void poll_target(void *state);
cmill_status refresh_target(webcash_miner *self, channel *server, cmill_error *error);
void adopt_target(webcash_miner *self, webcash_target target);

/* Whether a target has been heard lately enough to mine on. */
bool has_target(const webcash_miner *self);
work_terms present_terms(const webcash_miner *self);

/* Whether the server would now refuse the find. */
bool is_overtaken(const webcash_miner *self, const webcash_find *find);

/* ---- hashing.c ---- */

hashing_loop hash_webcash;

/* ---- settle.c ---- */

/* Takes a find to a coin with a private secret, or as far as it can go before a stop. */
void settle_find(webcash_miner *self, webcash_find *find);
bool wants_reports(const webcash_miner *self);

/* ---- queue.c ---- */

void settle_finds(void *state);

#endif
