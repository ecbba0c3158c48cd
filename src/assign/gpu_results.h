/* What the host does with a launch of assignment that has come back. */
#ifndef CMILL_ASSIGN_GPU_RESULTS_H
#define CMILL_ASSIGN_GPU_RESULTS_H

#include "assign/gpu_buffers.h"

/* Checks a sample of the launch. Then, on all of the session's threads, it completes every row's
 * exact code and gives the results to the sink. */
cmill_status cmill_take_results(const assignment *job, gpu_session *session, const gpu_slot *slot,
                                const work_lease *lease);

#endif
