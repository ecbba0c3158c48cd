/* What the threads of webcash mine share. */
#ifndef CMILL_CLI_MINE_WEBCASH_MINE_H
#define CMILL_CLI_MINE_WEBCASH_MINE_H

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

    int64_t backlog;  /* finds not yet reported */
    int64_t accepted; /* reports, with those that an earlier run left unreplaced */
} webcash_miner;

/* ---- target.c ---- */

void poll_target(void *state);
cmill_status refresh_target(webcash_miner *self, channel *server, cmill_error *error);
void adopt_target(webcash_miner *self, webcash_target target);

/* Whether a target has been heard lately enough to mine on. */
bool has_target(const webcash_miner *self);
work_terms present_terms(const webcash_miner *self);

/* ---- hashing.c ---- */

hashing_loop hash_webcash;

/* ---- settle.c ---- */

/* Takes each find of the journal to a coin with a private secret. */
void settle_finds(void *state);

#endif
