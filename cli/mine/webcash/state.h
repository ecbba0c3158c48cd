/* The state that the threads of `webcash mine` share. One thread polls the server's target
 * (target.h), one for each device hashes (hashing.h), and one settles the finds (queue.h). */
#ifndef CMILL_CLI_MINE_WEBCASH_STATE_H
#define CMILL_CLI_MINE_WEBCASH_STATE_H

#include "mine/journal.h"
#include "mine/miner.h"
#include "mine/webcash/work.h"
#include "net/channel.h"

typedef struct {
    miner *miner;
    server_url url;
    channel polling, settling; /* one for each thread that talks to the server */
    journal finds;

    webcash_target target;
    uint64_t target_serial; /* counts changes of the work; 0 until there is a target */
    double target_fetched;  /* when the server last gave its target, by the monotonic clock */
    double clock_offset;    /* the server's clock minus the monotonic clock */

    int64_t backlog; /* the finds that have not been reported yet */
    /* This counts the reports that were accepted, including those whose coins an earlier run did
     * not get to replace. */
    int64_t accepted;
    /* This is set once the run has given up waiting to learn whether some report was accepted. */
    bool has_unanswered;
} webcash_miner;

#endif
