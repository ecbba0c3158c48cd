/* A waiter lets a thread wait for a driver, which may never answer, while the user can still cancel
 * the call. */
#ifndef CMILL_GPU_WAITER_H
#define CMILL_GPU_WAITER_H

#include "base/error.h"
#include "os/clock.h"
#include "os/thread.h"

#include <math.h>

/* A waiting thread wakes this often to poll. */
#define POLL_SECONDS 0.02

typedef struct {
    /* The wait calls this from time to time, and ends if it returns anything but CMILL_OK. It may
     * be NULL. */
    cmill_status (*poll)(void *state);
    void *state;
    cmill_error *error; /* where the function that waits describes a failure */
} gpu_waiter;

/* Sleeps on a condition for up to POLL_SECONDS, and then polls with `lock` released. The caller
 * holds the lock. It adds the time slept to *waited, but at most twice POLL_SECONDS: any more means
 * that the process was suspended, which must not count towards a driver's timeout. */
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
