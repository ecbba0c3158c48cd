/* The host's part of an assignment after a GPU has finished a launch. */
#ifndef CMILL_ASSIGN_GPU_RESULTS_H
#define CMILL_ASSIGN_GPU_RESULTS_H

#include "assign/gpu_buffers.h"

/* Checks a sample of the launch's rows, or all of them if the context asks for that. Then, on all
 * of the session's threads, it determines every row's exact code and gives the results to the
 * sink. */
cmill_status cmill_take_results(const assignment *job, gpu_session *session, const gpu_slot *slot,
                                const work_lease *lease);

#endif
