/* What the threads of a miner share.
 *
 * Each device and each connection has a thread with plain sequential code. A thread holds the
 * miner's one lock at all times, except while it waits, hashes or talks to a server. So every
 * function under mine/ is called with the lock held unless it says otherwise, and shared state can
 * change only during such a call.
 */
#ifndef CMILL_CLI_MINE_MINER_H
#define CMILL_CLI_MINE_MINER_H

#include "framework/command.h"
#include "os/thread.h"

#include <stdatomic.h>

typedef struct worker worker;
typedef struct event_queue event_queue;
typedef struct miner_thread miner_thread;

/* What became of a find. A stale one was overtaken, before or after it was sent. */
typedef enum { ACCEPTED, REJECTED, STALE, VERDICT_COUNT } verdict;
extern const char *const verdict_names[VERDICT_COUNT];

typedef struct {
    invocation *use;
    const char *workload;
    double timeout;            /* seconds that a server may take */
    double started, deadline;  /* monotonic */
    uint64_t wanted_solutions; /* 0 for no limit */

    os_mutex lock;
    os_condition changed;
    miner_thread *threads;
    size_t threads_running, workers_running;
    worker *workers;
    size_t worker_count;
    event_queue *events;

    atomic_bool stopping; /* may be read without the lock */
    double stopped_at;
    cmill_status failure; /* its message is in use->error */

    const char *restart_for; /* the id of the device that the miner stops to restart for, or NULL */
    unsigned restarts_in_a_row;

    _Atomic uint64_t job_serial; /* a change cancels the batches in hand */
    double tries_per_find;       /* 0 while there is no job */
    const char *server;          /* the one in use, or NULL */
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t solutions;
    bool holds_unsaved_find; /* one that is in no journal, so a restart waits for it */
} miner;

void miner_lock(miner *self);
void miner_unlock(miner *self);

/* Wakes every thread that waits. */
void miner_announce(miner *self);

/* Waits for an announcement, but no longer than this. */
void miner_wait(miner *self, double seconds);

/* Waits the whole time, or until the miner starts to stop. */
void miner_sleep(miner *self, double seconds);

/* Runs `task` on a thread of its own. The miner is done when all such tasks have returned. */
void miner_spawn(miner *self, void (*task)(void *state), void *state);
void miner_join_all(miner *self);

/* Also takes note of a signal, and of the end of --seconds. */
bool miner_is_stopping(miner *self);
void miner_stop(miner *self);

/* Stops the miner unless `status` is CMILL_OK, which it returns true for. The first failure is the
 * one reported. */
bool miner_check(miner *self, cmill_status status, const cmill_error *error);

/* Whether a thread that sends finds should go on. For a moment after a stop it still should, while
 * it `has_more` or a device may yet hand in its last batch. */
bool miner_has_business(miner *self, bool has_more);

void miner_count_solution(miner *self);

/* Makes the devices leave their batches and look at the job again. */
void miner_change_job(miner *self, double tries_per_find);

/* A pause that doubles from `first` with each failure. It varies, so that the rigs of a farm do not
 * all come back at once. */
double backoff_seconds(unsigned failures, double first, double most);

#endif
