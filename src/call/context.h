/* The inside of a context. Only its pool and its registry change after it is created. */
#ifndef CMILL_CALL_CONTEXT_H
#define CMILL_CALL_CONTEXT_H

#include "gpu/registry.h"
#include "os/cpu.h"
#include "os/pool.h"

typedef struct rank_group rank_group;

struct cmill_context {
    thread_pool *pool;
    gpu_registry *registry;
    uint32_t threads;
    cpu_features features; /* those that may be used */
    uint64_t budget;       /* UINT64_MAX if the user set none */
    bool check_all;
    cpu_identity identity;
    device_selection selection;
    gpu_tuning tuning;
    cmill_warning_fn warn;
    void *warn_user;

    /* For a process that shares its jobs with others, set before the first. */
    rank_group *ranks;
    uint64_t others_gpus; /* selected, but left to other processes on this host */

    /* A passing copy of a context may be pinned to one device: `pinned_queue`, or the CPU if that
     * is NULL. Its calls use that device untested, and return its failures as they are. */
    bool pinned;
    gpu_queue *pinned_queue;
    const void *running_test; /* the self-test that such a copy runs, or NULL */
};

static inline cmill_context pinned_context(const cmill_context *context, gpu_queue *queue) {
    cmill_context copy = *context;
    copy.pinned = true;
    copy.pinned_queue = queue;
    return copy;
}

/* For the thread that made a public call: passes on the warnings that a queue has gathered. A
 * pinned context leaves them to the call that it serves. */
void cmill_context_pass_warnings_on(const cmill_context *context, gpu_queue *queue);

#endif
