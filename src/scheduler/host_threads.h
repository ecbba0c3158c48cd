/* Shares the host's work on a GPU's lease among the context's threads.
 *
 * A large card takes rows far faster than one thread can copy them or use their results. The GPU's
 * worker always takes part itself, so it goes on alone while the pool is busy with other work.
 */
#ifndef CMILL_SCHEDULER_HOST_THREADS_H
#define CMILL_SCHEDULER_HOST_THREADS_H

#include "scheduler/gpu_work.h"

/* A thread copies this much for a GPU at a time, which takes some tens of microseconds. */
#define STAGED_PART_BYTES (256 * KIB)

/* Gives the session as many helper threads as the context and its budget allow, and adds the size
 * of their scratch to *held. A workload calls it from `start`. A stage of at most `min_part` steps
 * gets no helpers. */
cmill_status cmill_session_add_helpers(gpu_session *session, uint64_t min_part, uint64_t *held);

/* Does the host's work for `part`, a piece of the lease. It has the scratch and the error of the
 * thread that runs it. */
typedef cmill_status lease_task(const void *state, const work_lease *part);

/* Cuts the lease into parts of `part_size` steps, runs a task on each, and waits for them. If
 * several parts fail, it returns the earliest part's failure. It returns a cancellation only if
 * there was no other failure. */
cmill_status cmill_session_share_out(const gpu_session *session, const work_lease *lease,
                                     uint64_t part_size, lease_task *task, const void *state);

#endif
