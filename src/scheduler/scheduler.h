/* Shares ranges of work (nonces, rows, samples) between threads and GPUs.
 *
 * A stage is some jobs, each a range of the same length. Workers take disjoint leases on them, in
 * order, each sized to last about 20 ms, so every worker gets work in proportion to its speed. What
 * a GPU leaves undone, or fails to prove, is leased again.
 */
#ifndef CMILL_SCHEDULER_SCHEDULER_H
#define CMILL_SCHEDULER_SCHEDULER_H

#include "call/call_devices.h"

typedef struct schedule schedule;
typedef struct gpu_work gpu_work;

typedef struct {
    size_t job;
    uint64_t first;     /* counted from the start of the job's range */
    uint64_t count;     /* the worker may lower it to what it really did */
    bool is_last;       /* set by the worker when nothing after this lease matters */
    void *scratch;      /* the worker's own: aligned to a cache line */
    cmill_error *error; /* the worker's own */

    schedule *owner;
    bool on_calling_thread;
} work_lease;

typedef struct {
    const char *name, *unit; /* for progress */
    size_t job_count;
    uint64_t length;
    uint64_t grain; /* a thread's leases are multiples of this: a few milliseconds at most */
    uint64_t scratch_size;
    bool takes_any_scratch; /* otherwise it starts as zeros */
    uint64_t shared_size;   /* what the call already holds against the memory budget */
    uint32_t max_threads;   /* 0 for no limit of its own */
    void *state;

    /* Optional: how many units one step of a job counts as; 1 otherwise. */
    uint64_t (*weight)(const void *state, size_t job);
    /* Runs on many threads at once. */
    cmill_status (*work)(const void *state, work_lease *lease);
    /* Optional: takes a finished lease's results into the state, one lease at a time but in no
     * particular order. */
    cmill_status (*collect)(void *state, const work_lease *lease);

    /* Optional: the same work on a GPU. With it the call's crew runs the stage, else the CPU. */
    const gpu_work *gpu;
    /* Optional: called before the CPU starts, which may be when GPUs fail. It may run stages. */
    cmill_status (*ready_cpu)(api_call *call, void *state, uint64_t units_left);
} work_stage;

/* The least memory budget that runs the stage: the shared part and one worker. */
static inline uint64_t stage_min_memory(const work_stage *stage) {
    return stage->shared_size + round_up(stage->scratch_size, CACHE_LINE);
}

/* Runs a stage on as many threads as the context and its budget allow, and adds what was done to
 * the call's account. Returns the first failure.
 *
 * After a cancellation, a stage of one job with no weight counts only the unbroken run of work done
 * from its start, provided that its `work` does not poll. */
cmill_status cmill_stage_run(api_call *call, const work_stage *stage);

/* For work whose pace can drop sharply within a lease: reports progress if that is due, and gives
 * CMILL_CANCELLED if the stage is ending early. */
cmill_status cmill_lease_poll(const work_lease *lease);

/* Notes the lease that this thread works on, or NULL, and returns the one noted before. */
const work_lease *cmill_set_thread_lease(const work_lease *lease);

/* For a wait deep inside a stage's work, where no lease is at hand: a waiter that polls the lease
 * of this thread, if it has one. */
gpu_waiter cmill_thread_lease_waiter(cmill_error *error);

#endif
