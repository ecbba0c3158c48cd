/* A per-GPU task is something that each of several GPUs does in full, at the same time, such as a
 * self-test or an upload. Work that the devices divide among them goes to the scheduler instead. */
#ifndef CMILL_CALL_PER_GPU_TASK_H
#define CMILL_CALL_PER_GPU_TASK_H

#include "call/call.h"
#include "gpu/shards.h"

typedef struct {
    const char *name, *unit; /* for progress reports, which follow the slowest GPU */
    uint64_t total;          /* units of work for each GPU, or 0 if the work is not counted */
    /* Does the task on one GPU. `gpu_call` is a separate call, whose only device is that GPU. */
    cmill_status (*run)(api_call *gpu_call, gpu_queue *queue, const void *state);
    const void *state;
} per_gpu_task;

/* Runs a task on each of the call's GPUs that is among `devices`, and drops any that fail it. */
cmill_status cmill_devices_run_each(api_call *call, uint64_t devices, const per_gpu_task *task);

/* Makes sure that each of the call's GPUs has a copy in `copies`, by running `task` on those that
 * lack one. The time counts as set-up. A GPU that has once had no room for the copy is dropped
 * without another warning. */
cmill_status cmill_devices_ensure_uploaded(api_call *call, gpu_copies *copies,
                                           const per_gpu_task *task);

#endif
