/* Shares a stage (see stage.h) among the call's CPU threads and GPUs.
 *
 * Workers take disjoint leases on the stage's work, in order. Each lease is sized to last about
 * 20 ms, so every worker gets work in proportion to its speed. Work that a GPU leaves undone, or
 * whose results fail their checks, is leased again.
 */
#ifndef CMILL_SCHEDULER_SCHEDULER_H
#define CMILL_SCHEDULER_SCHEDULER_H

#include "call/call_devices.h"
#include "scheduler/stage.h"

/* Runs a stage on as many threads as the context and its budget allow, and adds what was done to
 * the call's run statistics. Returns the first failure.
 *
 * If a stage of one job with no weight is cancelled, the statistics count only the unbroken run of
 * work done from its start, provided that its `work` does not poll. */
cmill_status cmill_stage_run(api_call *call, const work_stage *stage);

#endif
