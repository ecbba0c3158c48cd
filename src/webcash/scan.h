/* The state of a Webcash scan, which the CPU code (webcash.c) and the GPU code (gpu.c) share.
 *
 * The work units are divided into groups that have the same prefix size. Each group is one job of
 * the scheduler's stage, so a lease is a range of nonces to try with all the units of one group. */
#ifndef CMILL_WEBCASH_SCAN_H
#define CMILL_WEBCASH_SCAN_H

#include "scheduler/scheduler.h"
#include "webcash/kernel.h"

typedef struct {
    cmill_webcash_job job;
    const webcash_kernel *kernel;
    webcash_best *bests;  /* one for each unit, sorted by prefix size */
    size_t *group_starts; /* where each group starts in `bests`, and then where the last one ends */
} webcash_scan;

extern const gpu_work cmill_webcash_gpu_work;
extern const self_test cmill_webcash_self_test;

/* Returns the number of units in a group. `state` is the webcash_scan. */
static inline uint64_t group_size(const void *state, size_t group) {
    const webcash_scan *scan = state;
    return scan->group_starts[group + 1] - scan->group_starts[group];
}

/* Returns the scan's bests for the units of a group. */
static inline webcash_best *group_bests(const webcash_scan *scan, size_t group) {
    return &scan->bests[scan->group_starts[group]];
}

/* Returns the first nonce of a lease. */
static inline uint32_t first_nonce(const webcash_scan *scan, const work_lease *lease) {
    return (uint32_t)(scan->job.start + lease->first);
}

/* A lease leaves its results in its scratch, as one webcash_best for each unit of its group. This
 * empties them and returns them. */
static inline webcash_best *clear_lease_bests(const webcash_scan *scan, const work_lease *lease) {
    webcash_best *found = lease->scratch;
    for (size_t i = 0; i < group_size(scan, lease->job); i++)
        found[i] = (webcash_best){group_bests(scan, lease->job)[i].unit,
                                  (uint32_t)scan->job.difficulty, WEBCASH_NO_NONCE};
    return found;
}

/* Replaces `best` if the given nonce has more zeros, or has as many and is larger. */
static inline void keep_better(webcash_best *best, uint32_t zeros, uint32_t nonce) {
    if (zeros > best->zeros ||
        (zeros == best->zeros && (best->nonce == WEBCASH_NO_NONCE || nonce > best->nonce))) {
        best->zeros = zeros;
        best->nonce = nonce;
    }
}

#endif
