/* The dispatcher stands between the source of jobs, which is a pool or a node, and the devices. It
 * holds the current job, hands out its nonces, and queues the finds until they are sent. */
#ifndef CMILL_CLI_MINE_ERGO_DISPATCHER_H
#define CMILL_CLI_MINE_ERGO_DISPATCHER_H

#include "mine/ergo/nonces.h"
#include "mine/journal.h"
#include "mine/workers.h"

enum { MAX_WAITING_FINDS = 1024, ROW_SIZE = 32 };

typedef struct {
    ergo_work job;
    uint64_t generation; /* the dispatcher's when the batch began */
    cmill_ergo_solution solution;
    worker *finder; /* NULL if an earlier run made the find */
} ergo_find;

typedef struct {
    miner *miner;
    uint32_t rows;     /* the size of a table; 0 for mainnet's at each height */
    bool builds_ahead; /* whether the next height's table may be built early */
    uint64_t salt;     /* a random number, which chooses where in a wide range to start */
    journal sent;      /* the finds that have been sent */
    nonce_history nonces;

    bool has_job;
    /* This stays set when a job is withdrawn, so that tables are built while the miner reconnects.
     */
    bool has_height;
    bool is_used_up;  /* whether every nonce of the job has been handed out */
    bool has_claimed; /* whether any nonce has been handed out since a job was last withdrawn */
    size_t batches_running;
    ergo_work job;
    /* This advances whenever older jobs become void. A find from an earlier generation is stale. */
    uint64_t generation;
    /* Some pools still pay for the job before the current one. While `sends_late_finds` is set, its
     * finds are sent too, unless their generation is below this one, which began with the current
     * connection and prefix. */
    uint64_t first_valid_generation;
    bool sends_late_finds;

    /* This is a ring of the finds that wait to be sent. */
    ergo_find finds[MAX_WAITING_FINDS];
    size_t first_find, find_count;
    /* If this is set, it is called with `sender` whenever a find is queued. */
    void (*wake_sender)(void *sender);
    void *sender;
} ergo_dispatcher;

/* Opens the journal in `folder`. The caller has set the first three fields. */
cmill_status dispatcher_open(ergo_dispatcher *self, const char *folder, cmill_error *error);

/* Makes `job` the current job. Finds for older jobs become stale if `voids_older` is set, and
 * always if the height or the range of nonces has changed. */
void dispatcher_set_job(ergo_dispatcher *self, const ergo_work *job, bool voids_older);

/* Leaves the devices without a job. The finds so far become stale if `voids_finds` is set. */
void dispatcher_withdraw_job(ergo_dispatcher *self, bool voids_finds);

/* Fills in a scan of at most `tries` nonces that have not been tried. Returns false if the job has
 * none left. */
bool dispatcher_claim_nonces(ergo_dispatcher *self, uint64_t tries, cmill_ergo_job *scan);

/* Queues a find to be sent. If the queue is full, the find is reported as stale instead. */
void dispatcher_add_find(ergo_dispatcher *self, const ergo_find *find);

/* Takes the oldest queued find that is still good and was never sent before, and records it in the
 * journal. Returns false if there is none. */
bool dispatcher_take_find(ergo_dispatcher *self, ergo_find *find);

/* Reports what became of a find that was taken, and records that in the journal. `reason` may be
 * NULL. */
void dispatcher_record_verdict(ergo_dispatcher *self, const ergo_find *find, verdict outcome,
                               const char *reason);

/* Looks in the journal for a winner of the current job that an earlier run sent without getting an
 * answer. Returns whether there is one. */
bool dispatcher_recall_find(ergo_dispatcher *self, ergo_find *find);

/* Returns whether the table for a height has lately failed to fit on the device. */
bool dispatcher_is_too_large(const ergo_dispatcher *self, const worker *device, uint32_t height);

/* Fails if the table for a height has lately failed to fit on every device that works. */
cmill_status dispatcher_check_room(const ergo_dispatcher *self, uint32_t height,
                                   cmill_error *error);

/* Returns the number of rows in the table for a height. */
uint32_t dispatcher_rows(const ergo_dispatcher *self, uint32_t height);

#endif
