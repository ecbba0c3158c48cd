/* How a workload runs a stage's leases on a GPU.
 *
 * A session is one GPU's part in one stage. It has two or more slots, and a slot is the set of
 * buffers for one lease in flight. While the GPU runs the lease in one slot, the host checks the
 * results in another and then fills it again.
 */
#ifndef CMILL_SCHEDULER_GPU_WORK_H
#define CMILL_SCHEDULER_GPU_WORK_H

#include "call/call_devices.h"
#include "gpu/shards.h"
#include "os/memory.h"
#include "scheduler/stage.h"

enum { USUAL_SLOTS = 2, MAX_SLOTS = 4, MAX_SLOT_BUFFERS = 10, MAX_WORKSPACE_BUFFERS = 5 };

typedef struct {
    gpu_memory *buffers[MAX_SLOT_BUFFERS];
    uint32_t planted_index, planted_key; /* for a search; see winners.h */
    bool multiplied;                     /* its launch relies on cmill_queue_multiply */
} gpu_slot;

/* The sizes of launch that suit a kernel and a device, in steps of the stage. */
typedef struct {
    uint64_t grain; /* every launch but the last is a multiple of this */
    uint64_t max_steps;
    uint64_t fill; /* about the smallest launch that keeps the whole device busy */
} launch_shape;

/* One GPU's part in one stage. The worker sets the first six members, and `start` the others that
 * the workload needs. */
typedef struct {
    const cmill_context *context;
    const work_stage *stage;
    gpu_queue *queue;
    const queue_traits *traits;
    gpu_waiter waiter;
    uint64_t seed; /* the random state that picks planted winners and samples */
    /* Whatever `start` puts in these two is released when the session ends. All the slots share the
     * workspace, which is safe because launches run in order. */
    gpu_shards *shards;
    gpu_memory *workspace[MAX_WORKSPACE_BUFFERS];
    uint64_t tries_per_step; /* the most tries in one step, for a search that can have several */
    uint32_t methods;        /* CMILL_METHOD_ bits, for the call's run statistics */
    double check_due;        /* the time of the next costly check, if those go by the clock */
    launch_shape shape;
    size_t slot_count; /* USUAL_SLOTS, unless `start` raises it before it allocates buffers */
    gpu_slot slots[MAX_SLOTS];
    uint32_t helpers; /* threads that help with the host's work; see host_threads.h */
    pages helper_scratch;
} gpu_session;

/* The functions that a workload provides. `state` is the stage's. */
struct gpu_work {
    /* Prepares the session, on the calling thread. It must call cmill_session_allocate_buffers. */
    cmill_status (*start)(const void *state, gpu_session *session);
    /* Queues a lease's uploads, launches and downloads. It may lower lease->count. */
    cmill_status (*submit)(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease);
    /* Checks what came back from the GPU, and leaves the results as the stage's `work` would. Only
     * CMILL_ERROR_DEVICE blames the GPU. It may be NULL. */
    cmill_status (*finish)(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease);
    /* Set this if the checks cover only a sample, and doing a lease again replaces its results. A
     * GPU that is caught in one wrong answer then has all of its work in the stage done again. */
    bool is_revocable;
};

/* The size of one of a slot's buffers: `fixed` bytes, and `per_grain` more for each grain of the
 * largest launch. If both are 0, the buffer is not allocated. */
typedef struct {
    uint64_t fixed, per_grain;
    bool is_unstaged; /* only kernels use it, so it has no copy on the host */
} buffer_need;

/* Allocates `count` buffers for each slot, and sets session->shape to `shape`, with `max_steps`
 * lowered to what the device and the memory budget allow. `held` bytes of the budget are already
 * taken. */
cmill_status cmill_session_allocate_buffers(gpu_session *session, launch_shape shape,
                                            const buffer_need *needs, size_t count, uint64_t held);

/* Sets session->shards to the device's copy of a handle's array. */
cmill_status cmill_session_use_copy(gpu_session *session, gpu_copies *copies);

/* Returns the launch shape of a kernel that has one thread for each step. */
static inline launch_shape thread_per_step(const gpu_session *session, uint64_t max_steps) {
    const gpu_info *info = session->traits->info;
    const uint64_t max_threads = (uint64_t)info->max_groups * session->traits->group;
    return (launch_shape){
        .grain = 1, .max_steps = min_u64(max_steps, max_threads), .fill = info->threads};
}

/* Returns how many groups a launch needs to have at least `threads` threads. */
static inline uint32_t groups_for(const gpu_session *session, uint64_t threads) {
    return (uint32_t)divide_up(threads, session->traits->group);
}

#endif
