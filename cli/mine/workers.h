/* A thread for each device. Each has a context of its own, so a card is counted, dropped and
 * retested apart from the others, and never waits for their tables. */
#ifndef CMILL_CLI_MINE_WORKERS_H
#define CMILL_CLI_MINE_WORKERS_H

#include "mine/miner.h"

/* Hashes in batches while worker_may_go_on. A failure drops the device. */
typedef cmill_status hashing_loop(worker *self, void *state);

enum { RATE_SECONDS = 10 };

struct worker {
    miner *miner;
    cmill_device_info info;
    cmill_context *context;
    cmill_run run; /* for each scan */
    cmill_error error;
    hashing_loop *hash;
    void *state;

    /* Optional: called now and then during a scan, without the lock, when a GPU leaves this thread
     * idle. */
    void (*meanwhile)(void *state);
    void *meanwhile_state;

    bool is_standby; /* the CPU under `auto`, which works only while every card is down */
    bool is_down, is_hashing;
    unsigned failures_in_a_row;
    uint64_t failures;
    double sound_since; /* its first batch, or the first since it failed; 0 before that */

    uint64_t batch_serial, hashes_before_batch;
    double pace; /* tries a second */
    _Atomic uint64_t hashes;

    struct {
        bool is_building, is_ahead;
        uint32_t height;
        double fraction;
    } table;

    /* For the display: the count of hashes at each of the last seconds. */
    struct {
        double time;
        uint64_t hashes;
    } samples[RATE_SECONDS];
    size_t sample_count;
};

/* Makes a worker for each chosen device. Fails if a named one is absent. */
cmill_status workers_create(miner *owner);
void workers_start(miner *owner, hashing_loop *hash, void *state);
void workers_destroy(miner *owner);

/* Fails the miner if no device is left, however few chances they have had. */
void workers_require_one(miner *owner);

bool worker_may_go_on(worker *self);

/* Waits for a job, or whatever else the loop lacks. */
void worker_idle(worker *self);

/* About as many tries as the device makes in that time. */
uint64_t worker_tries_in(const worker *self, double seconds);

/* These go round a scan that is given &self->run and &self->error, and which runs without the lock.
 * A new job or a stop cancels it, which is no failure. */
void worker_begin_batch(worker *self);
cmill_status worker_end_batch(worker *self, cmill_status status);

#endif
