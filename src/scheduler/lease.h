/* A lease is a range of a stage's work that one worker has been given to do. This file also lets a
 * worker find out, in the middle of a lease, that the stage is ending early. */
#ifndef CMILL_SCHEDULER_LEASE_H
#define CMILL_SCHEDULER_LEASE_H

#include "gpu/waiter.h"

#include <stdatomic.h>

/* What a worker polls. All the leases of a stage point to the same one. */
typedef struct {
    atomic_bool ending; /* the stage has failed or has been cancelled */
    /* The calling thread runs this whenever it polls. That is where it reports progress, and so
     * where it learns of a cancellation. */
    void (*supervise)(void *state);
    void *state;
} stage_monitor;

typedef struct {
    size_t job;
    uint64_t first;     /* in steps from the start of the job's range */
    uint64_t count;     /* in steps; the worker may lower it to what it really did */
    bool is_last;       /* set by the worker when nothing after this lease matters */
    void *scratch;      /* the worker's own memory, aligned to a cache line */
    cmill_error *error; /* where the worker describes a failure; no other worker shares it */

    stage_monitor *monitor;
    bool on_calling_thread; /* the worker is the thread that made the public call */
} work_lease;

/* Reports progress if that is due, and returns CMILL_CANCELLED if the stage is ending early. Work
 * needs to call this only if its pace can drop sharply within a lease. */
cmill_status cmill_lease_poll(const work_lease *lease);

/* Records the lease that this thread works on, or NULL, and returns the one recorded before. */
const work_lease *cmill_set_thread_lease(const work_lease *lease);

/* Returns a waiter that polls this thread's lease, if it has one. It is for a wait deep inside a
 * stage's work, to which the lease has not been passed down. */
gpu_waiter cmill_thread_lease_waiter(cmill_error *error);

/* Returns the units that a worker should ask for next, so that a lease lasts `target` seconds. It
 * last asked for `asked` units, and did `done` in `seconds`. The time of one lease says little
 * about a far longer one, so leases grow by at most a factor of four at a time. */
static inline uint64_t next_lease_units(uint64_t asked, uint64_t done, double seconds,
                                        double target) {
    enum { GROWTH = 4 };
    if (seconds * (double)GROWTH < target) return max_u64(asked, done * GROWTH);
    return (uint64_t)((double)done * target / seconds);
}

#endif
