/* A worker is the thread that hashes on one device. Each has a context of its own, so that a card
 * is measured, dropped and tested again apart from the others, and never waits for their tables. */
#ifndef CMILL_CLI_MINE_WORKERS_H
#define CMILL_CLI_MINE_WORKERS_H

#include "mine/miner.h"
#include "sensors/monitor.h"

/* A workload's function that hashes in batches for as long as worker_may_go_on is true. If it
 * fails, the device is dropped for a while, and the function is then called again. */
typedef cmill_status hashing_loop(worker *self, void *state);

/* The rate that is shown is the mean over this many seconds. */
enum { RATE_SECONDS = 10 };

struct worker {
    miner *miner;
    cmill_device_info info;
    cmill_context *context;
    cmill_run run; /* to pass to each scan */
    cmill_error error;
    hashing_loop *hash;
    void *state; /* the argument of `hash` */

    /* If this is set, it is called now and then during a scan on a GPU, which leaves this thread
     * idle. It is called without the lock. */
    void (*on_idle)(void *state);
    void *on_idle_state;

    /* This is set for the CPU when --device is auto and there are GPUs. It then works only while
     * every GPU is down. */
    bool is_standby;
    bool is_down, is_hashing;
    unsigned failures_in_a_row;
    uint64_t failures;
    double working_since; /* the end of its first good batch since any failure; 0 before that */

    card_monitor *monitor;  /* NULL unless the device is a card with a PCI address */
    atomic_bool is_too_hot; /* It may be read without the lock. */
    struct sensor_history {
        double last_read; /* by the monotonic clock */
        bool is_hot; /* whether it has reached its limit, and has not been seen to cool since */
    } card_sensor, memory_sensor;
    bool lacks_temperature;           /* whether the operator has been told that there is none */
    uint64_t verdicts[VERDICT_COUNT]; /* of this device's finds */

    double batch_tries_per_find; /* the miner's when the batch began */
    uint64_t batch_serial;       /* the miner's job_serial when the batch began */
    uint64_t hashes_before_batch;
    double pace; /* tries a second in the last batch */
    _Atomic uint64_t hashes;

    /* The Ergo table that the device is building. It "is ahead" if it is for the next height. */
    struct {
        bool is_building, is_ahead;
        uint32_t height;
        double fraction;
        /* A table of this many rows did not fit, and none as large is tried before that time. */
        uint32_t unfit_rows;
        double unfit_until;
    } table;

    /* This ring has the count of hashes at each of the last seconds, for working out the rate. */
    struct {
        double time;
        uint64_t hashes;
    } samples[RATE_SECONDS];
    size_t sample_count;
};

/* Creates a worker for each selected device. It fails if a device that the user named is absent. */
cmill_status workers_create(miner *owner);

/* Starts each worker's thread, which calls `hash` with `state`. */
void workers_start(miner *owner, hashing_loop *hash, void *state);

/* Frees the workers and their monitors, once their threads have ended. */
void workers_destroy(miner *owner);

/* Makes the miner fail if every device is down, even if they have not used up their retries. */
void workers_require_one(miner *owner);

/* Returns false for a standby worker while some GPU works. */
bool worker_is_needed(const worker *self);

/* Returns false once the miner is stopping, or once a standby worker is no longer needed. While the
 * card is too hot, it waits with the lock released. */
bool worker_may_go_on(worker *self);

/* Waits for up to a second for the shared state to change. A hashing loop calls this when it has
 * nothing to do. */
void worker_idle(worker *self);

/* Returns about how many nonces the device tries in that time, and at least 1. */
uint64_t worker_tries_in(const worker *self, double seconds);

/* Call these before and after a scan that is given &self->run and &self->error. The first releases
 * the lock, and the second takes it again. A new job, a stop or heat cancels the scan, and
 * worker_end_batch turns that status into CMILL_OK. */
void worker_begin_batch(worker *self);
cmill_status worker_end_batch(worker *self, cmill_status status);

#endif
