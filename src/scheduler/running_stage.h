/* The state that all the workers of a running stage share: the work that is left, the work that is
 * done, and the first failure. CPU threads and GPU workers take their leases from it, and report
 * back to it. Between opening and closing, any thread may call these functions. */
#ifndef CMILL_SCHEDULER_RUNNING_STAGE_H
#define CMILL_SCHEDULER_RUNNING_STAGE_H

#include "scheduler/work_queue.h"

typedef struct {
    const work_stage *stage;
    bool is_revocable; /* see gpu_work.is_revocable */

    /* These two change under the lock, but may be read without it. */
    stage_monitor monitor;
    _Atomic uint64_t done; /* units */

    os_mutex lock; /* guards the rest while any worker runs */
    cmill_status status;
    cmill_error failure;
    work_queue pending;
    uint64_t devices_used;             /* a bit for each device whose work counts in `done` */
    range_list revocable[MAX_DEVICES]; /* what each GPU has completed, if `is_revocable` */
} running_stage;

/* Sets up `self` with all of the stage's work still to do. The calling thread will run
 * `supervise(state)` whenever it polls a lease. */
void cmill_running_stage_open(running_stage *self, const work_stage *stage, bool is_revocable,
                              void (*supervise)(void *state), void *state);
void cmill_running_stage_close(running_stage *self);

/* Sets the lease's range to the next work. Returns false if no work is left, or if the stage is
 * ending early. */
bool cmill_running_stage_take(running_stage *self, const lease_request *request, work_lease *lease);

/* Collects the results of a lease that `device` did, and counts it as done. If `status` is a
 * failure, this ends the stage instead. A cancelled lease is simply not counted. */
void cmill_running_stage_complete(running_stage *self, const work_lease *lease, cmill_status status,
                                  uint32_t device);

/* Puts back a range that was leased but not done, so that it is leased again. */
void cmill_running_stage_give_back(running_stage *self, work_range range);

/* Puts back all the work that a GPU has completed, if the stage's work is revocable. */
void cmill_running_stage_revoke(running_stage *self, uint32_t device);

/* Makes the stage end early: no more leases are given, and polls return CMILL_CANCELLED. */
void cmill_running_stage_stop(running_stage *self, cmill_status status, const cmill_error *cause);

#endif
