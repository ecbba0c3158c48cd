/* The state that the threads of `webcash mine` share. One thread polls the server's target
 * (target.h), one for each device hashes (hashing.h), one saves the finds (backlog.h), and one
 * settles them (queue.h). */
#ifndef CMILL_CLI_MINE_WEBCASH_STATE_H
#define CMILL_CLI_MINE_WEBCASH_STATE_H

#include "mine/miner.h"
#include "mine/webcash/finds.h"
#include "net/channel.h"

/* A device's finds from one batch, until they are in the journal. */
typedef struct unsaved_finds {
    struct unsaved_finds *next;
    worker *finder;
    uint64_t target_serial;
    size_t count;
    webcash_find finds[];
} unsaved_finds;

/* What the run remembers of a find beside the journal. */
typedef struct {
    int64_t id;
    worker *finder;
    double saved; /* when, by the monotonic clock */
    uint64_t target_serial;
    bool is_waiting; /* whether it is still to be reported */
} recent_find;

enum { RECENT_FINDS = 1024 };

typedef struct {
    miner *miner;
    server_url url;
    channel polling, settling; /* one for each thread that talks to the server */
    journal finds;
    bool is_journal_in_use; /* see borrow_journal */

    webcash_target target;
    uint64_t target_serial; /* counts changes of the work; 0 until there is a target */
    /* This is set once a second reply has given the same target. Until then it voids no find. */
    bool is_target_confirmed;
    double target_fetched; /* when the server last gave its target, by the monotonic clock */
    double clock_offset;   /* the server's clock minus the monotonic clock */
    /* A jump of the server's clock is believed only if the next reply shows it too. */
    double doubted_offset;
    unsigned doubted_dates; /* in a row */
    /* This is set once the server has refused a find that was harder than its present target. */
    bool refuses_harder_finds;

    unsaved_finds *unsaved;           /* a linked list, oldest first */
    recent_find recent[RECENT_FINDS]; /* Each is at its id modulo RECENT_FINDS. */
    int64_t backlog;                  /* the finds in the journal that have not been reported yet */
    double settling_seconds; /* how long a find has lately taken to settle; 0 before the first */
    double pace_reported;    /* when the operator was last told that hashing waits for the server */

    double last_replaced; /* when a find was last replaced, by the monotonic clock */
    int64_t balance;      /* the worth of the journal's replaced finds, in 1e-8 webcash */
    int64_t unsettled;    /* the finds that were reported, and have not been settled */
    /* This counts the reports that were accepted, including those whose coins an earlier run did
     * not get to replace. */
    int64_t accepted;
} webcash_miner;

#endif
