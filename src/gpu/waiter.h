/* Waiting for a driver, which may never answer, while the call stays cancellable. */
#ifndef CMILL_GPU_WAITER_H
#define CMILL_GPU_WAITER_H

#include "base/error.h"
#include "os/clock.h"
#include "os/thread.h"

#include <math.h>

#define POLL_SECONDS 0.02

typedef struct {
    cmill_status (*poll)(void *state); /* anything but CMILL_OK ends the wait; may be NULL */
    void *state;
    cmill_error *error;
} gpu_waiter;

/* Sleeps on a condition for a moment, then polls without the lock. Adds the time to *waited, except
 * what the process spent suspended: that is no fault of a driver. */
static inline cmill_status wait_a_moment(const gpu_waiter *waiter, os_condition *condition,
                                         os_mutex *lock, double *waited) {
    const double before = monotonic_seconds();
    cmill_condition_wait_for(condition, lock, POLL_SECONDS);
    *waited += fmin(monotonic_seconds() - before, 2 * POLL_SECONDS);
    if (!waiter->poll) return CMILL_OK;
    mutex_unlock(lock);
    const cmill_status status = waiter->poll(waiter->state);
    mutex_lock(lock);
    return status;
}

#endif
