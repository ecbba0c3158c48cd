/* Polls the stage of a lease, and remembers which lease each thread is working on. */
#include "scheduler/lease.h"

static _Thread_local const work_lease *thread_lease;

cmill_status cmill_lease_poll(const work_lease *lease) {
    stage_monitor *monitor = lease->monitor;
    if (lease->on_calling_thread) monitor->supervise(monitor->state);
    return atomic_load(&monitor->ending) ? CMILL_CANCELLED : CMILL_OK;
}

const work_lease *cmill_set_thread_lease(const work_lease *lease) {
    const work_lease *before = thread_lease;
    thread_lease = lease;
    return before;
}

static cmill_status poll_thread_lease(void *unused) {
    (void)unused;
    return thread_lease ? cmill_lease_poll(thread_lease) : CMILL_OK;
}

gpu_waiter cmill_thread_lease_waiter(cmill_error *error) {
    return (gpu_waiter){.poll = poll_thread_lease, .error = error};
}
