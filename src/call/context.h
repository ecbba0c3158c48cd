/* The inside of a cmill_context: the user's options, the thread pool and the GPU registry. Only the
 * pool and the registry change after a context has been created. */
#ifndef CMILL_CALL_CONTEXT_H
#define CMILL_CALL_CONTEXT_H

#include "gpu/registry.h"
#include "os/cpu.h"
#include "os/pool.h"

/* This is defined in ranks.h. */
typedef struct rank_group rank_group;

struct cmill_context {
    thread_pool *pool;
    gpu_registry *registry;
    uint32_t threads;
    cpu_features features; /* the CPU features that kernels may use */
    uint64_t budget;       /* the memory budget in bytes; UINT64_MAX if the user set none */
    bool check_all;        /* the CPU checks every result of a GPU, instead of a sample */
    cpu_identity identity;
    device_selection selection;
    gpu_tuning tuning;
    cmill_warning_fn warn;
    void *warn_user;

    /* A process that shares its jobs with other ranks sets these two before its first call. */
    rank_group *ranks;
    uint64_t others_gpus; /* GPUs that are selected, but left to other ranks on this host */

    /* A temporary copy of a context may be pinned to one device: the GPU of `pinned_queue`, or the
     * CPU if that is NULL. Calls in a pinned context use that device without testing it, and return
     * its failures unchanged instead of dropping it. Self-tests and per-GPU tasks run in this
     * way. */
    bool pinned;
    gpu_queue *pinned_queue;
    const void *running_test; /* the self-test that such a copy runs, or NULL */
};

/* Returns a copy of a context that is pinned to the GPU of `queue`, or to the CPU if that is NULL.
 * The copy owns nothing, and must not be destroyed. */
static inline cmill_context pinned_context(const cmill_context *context, gpu_queue *queue) {
    cmill_context copy = *context;
    copy.pinned = true;
    copy.pinned_queue = queue;
    return copy;
}

/* Gives the context's callback the warnings that a GPU's queue has gathered. Only the thread that
 * made a public call may do this. A pinned context does nothing, and so leaves the warnings to the
 * call that it serves. */
void cmill_context_pass_warnings_on(const cmill_context *context, gpu_queue *queue);

#endif
