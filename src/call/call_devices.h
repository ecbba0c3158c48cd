/* Choosing the devices of a call, testing them, and going on without those that fail. */
#ifndef CMILL_CALL_CALL_DEVICES_H
#define CMILL_CALL_CALL_DEVICES_H

#include "call/call.h"
#include "gpu/shards.h"

typedef struct {
    const char *name;
    /* Makes the workload's public calls and compares them with known answers. The context is a
     * pinned copy that the test may change, and `run` carries cancellation. */
    cmill_status (*run)(cmill_context *context, cmill_run *run, cmill_error *error);
} self_test;

/* For a self-test: fails unless the pinned device gave the right `what`. */
cmill_status cmill_expect(const cmill_context *context, bool holds, const char *what,
                          cmill_error *error);

/* Runs a self-test on the device of a pinned context. `run` may be NULL. */
cmill_status cmill_self_test_run(const self_test *test, const cmill_context *pinned, cmill_run *run,
                                 cmill_error *error);

/* Sets the call's crew, once, to the selected devices, each past the workload's self-test.
 * `cpu_seconds` is roughly what a GPU could save over one CPU thread: negative if it would lose. */
cmill_status cmill_devices_select(api_call *call, const self_test *test, double cpu_seconds);

/* Takes a GPU off the crew for a failure of its own work, and gives CMILL_OK if the call may go on.
 * CMILL_ERROR_DEVICE marks it broken. A GPU that merely lacks room is skipped with a warning while
 * another device remains. Under `auto` the CPU steps in for the last. */
cmill_status cmill_devices_drop(api_call *call, uint32_t device, cmill_status status,
                                const cmill_error *failure, cmill_error *error);

/* Sends home the GPUs that are not among `devices`. The CPU steps in if nothing is left. */
void cmill_devices_keep(api_call *call, uint64_t devices);

/* Under `auto`, sends integrated GPUs home if a card with its own memory is there. */
void cmill_devices_prefer_own_memory(api_call *call);

/* Something that each of several GPUs does in full, at the same time. */
typedef struct {
    const char *name, *unit; /* for progress, which follows the slowest */
    uint64_t total;          /* 0 if the work is not counted */
    /* `gpu_call` is a call of its own, with that GPU for its whole crew. */
    cmill_status (*run)(api_call *gpu_call, gpu_queue *queue, const void *state);
    const void *state;
} per_gpu_task;

/* Runs a task on those of `devices` that are in the crew, and drops any that fail it. */
cmill_status cmill_devices_run_each(api_call *call, uint64_t devices, const per_gpu_task *task);

/* Runs a task that makes a copy on each GPU of the crew that lacks one, and books that as
 * set-up. A GPU that has once had no room for it is left out without a word. */
cmill_status cmill_devices_ensure_uploaded(api_call *call, gpu_copies *copies,
                                           const per_gpu_task *task);

/* What cmill_run.checked should say of results that GPUs may have had a part in. */
int32_t cmill_devices_checked(const api_call *call);

#define FAIL_GPU_ANSWER(error, what) FAIL(error, CMILL_ERROR_DEVICE, "it gave a wrong %s", what)

#endif
