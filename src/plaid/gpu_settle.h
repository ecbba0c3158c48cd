/* What the host makes of the best fours that a GPU gives. */
#ifndef CMILL_PLAID_GPU_SETTLE_H
#define CMILL_PLAID_GPU_SETTLE_H

#include "plaid/gpu_buffers.h"

/* Checks a sample of a launch that has come back. Then, on all of the session's threads, it finds
 * every row's exact code and gives the results to the sink. */
cmill_status cmill_settle_launch(const assignment *job, gpu_session *session, const gpu_slot *slot,
                                 const work_lease *lease);

#endif
