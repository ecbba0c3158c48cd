/* How a workload runs a stage's leases on a GPU.
 *
 * At least two leases are in flight, each in a slot with buffers of its own: while the GPU runs
 * one, the host checks another and refills it.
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
    uint32_t planted_index, planted_key; /* see winners.h */
    bool multiplied;                     /* its launch relies on cmill_queue_multiply */
} gpu_slot;

/* In steps of the stage. */
typedef struct {
    uint64_t grain; /* launches are multiples of this, but for the last */
    uint64_t max_steps;
    uint64_t fill; /* about what keeps the device busy */
} launch_shape;

/* One GPU's part in one stage. */
typedef struct {
    const cmill_context *context;
    const work_stage *stage;
    gpu_queue *queue;
    const queue_traits *traits;
    gpu_waiter waiter;
    uint64_t seed; /* for what is planted and sampled */
    /* What `start` puts in these two is released at the end. */
    gpu_shards *shards;
    gpu_memory *workspace[MAX_WORKSPACE_BUFFERS]; /* all slots', since launches run in order */
    uint64_t tries_per_step; /* the max_steps, for a search that has more than one */
    uint32_t methods;        /* for the call's account */
    double check_due;        /* for a workload whose costly checks go by the clock */
    launch_shape shape;
    size_t slot_count; /* USUAL_SLOTS, unless `start` asks for more before it equips them */
    gpu_slot slots[MAX_SLOTS];
    uint32_t helpers; /* see host_threads.h */
    pages helper_scratch;
} gpu_session;

struct gpu_work {
    /* Calls cmill_session_allocate_buffers. */
    cmill_status (*start)(const void *state, gpu_session *session);
    /* Queues a lease's uploads, launches and downloads. */
    cmill_status (*submit)(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease);
    /* Checks what came back, and leaves the results as the stage's `work` would. Only
     * CMILL_ERROR_DEVICE blames the GPU. May be NULL. */
    cmill_status (*finish)(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease);
    /* The checks only sample, and doing a lease again replaces its results. So a GPU that is caught
     * in one wrong answer has all of its work redone. */
    bool is_revocable;
};

/* The bytes of a slot's buffer. If both are 0, there is none. */
typedef struct {
    uint64_t fixed, per_grain;
    bool is_unstaged; /* only kernels use it, so it has no copy on the host */
} buffer_need;

/* Gives each slot its buffers, and lowers shape.max_steps to what the device and the budget allow,
 * of which `held` bytes are already taken. */
cmill_status cmill_session_allocate_buffers(gpu_session *session, launch_shape shape,
                                            const buffer_need *needs, size_t count, uint64_t held);

/* Sets session->shards to the device's copy of a handle's array. */
cmill_status cmill_session_use_copy(gpu_session *session, gpu_copies *copies);

/* The shape of a kernel with a thread for each step. */
static inline launch_shape thread_per_step(const gpu_session *session, uint64_t max_steps) {
    const gpu_info *info = session->traits->info;
    return (launch_shape){
        1, min_u64(max_steps, (uint64_t)info->max_groups * session->traits->group), info->threads};
}

static inline uint32_t groups_for(const gpu_session *session, uint64_t threads) {
    return (uint32_t)divide_up(threads, session->traits->group);
}

#endif
