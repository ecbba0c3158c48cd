/* How a workload describes its work to the scheduler.
 *
 * A stage is one or more jobs, each a range of the same number of steps. A step is whatever the
 * workload counts off: a nonce, a row or a sample. Progress and speed are measured in units. A step
 * is one unit, unless the stage gives its jobs weights.
 */
#ifndef CMILL_SCHEDULER_STAGE_H
#define CMILL_SCHEDULER_STAGE_H

#include "call/call.h"
#include "scheduler/lease.h"

/* The functions that do a stage's work on a GPU. It is defined in gpu_work.h. */
typedef struct gpu_work gpu_work;

typedef struct {
    const char *name, *unit; /* for progress reports */
    size_t job_count;
    uint64_t length; /* steps in each job */
    /* A CPU thread's leases are multiples of this many steps, which should take a few milliseconds
     * at most. */
    uint64_t grain;
    uint64_t scratch_size;  /* bytes of scratch that each worker needs */
    bool takes_any_scratch; /* if this is false, scratch starts as zeros */
    uint64_t shared_size;   /* bytes that the call already holds against the memory budget */
    uint32_t max_threads;   /* 0 if the stage has no limit of its own */
    void *state;            /* passed to each function below */

    /* Returns how many units one step of a job counts as. If this is NULL, a step is one unit. */
    uint64_t (*weight)(const void *state, size_t job);
    /* Does a lease on the CPU. It runs on many threads at once. */
    cmill_status (*work)(const void *state, work_lease *lease);
    /* Takes a finished lease's results into the state. It is called for one lease at a time, in no
     * particular order. It may be NULL. */
    cmill_status (*collect)(void *state, const work_lease *lease);

    /* If this is set, all the call's devices run the stage. If it is NULL, only the CPU does. */
    const gpu_work *gpu;
    /* Prepares the CPU before its first lease, which may come only when the GPUs have failed. It is
     * given a nested call, and may run stages of its own. It may be NULL. */
    cmill_status (*ready_cpu)(api_call *call, void *state, uint64_t units_left);
} work_stage;

/* Returns the smallest memory budget that runs the stage: the shared part and one worker. */
static inline uint64_t stage_min_memory(const work_stage *stage) {
    return stage->shared_size + round_up(stage->scratch_size, CACHE_LINE);
}

/* Returns how many units one step of a job counts as. */
static inline uint64_t weight_of_job(const work_stage *stage, size_t job) {
    return stage->weight ? stage->weight(stage->state, job) : 1;
}

#endif
