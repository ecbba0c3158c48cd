/* A Webcash search, as its CPU and GPU parts share it. A job of its stage is a group of units. */
#ifndef CMILL_WEBCASH_SCAN_H
#define CMILL_WEBCASH_SCAN_H

#include "scheduler/scheduler.h"
#include "webcash/kernel.h"

typedef struct {
    cmill_webcash_job job;
    const webcash_kernel *kernel;
    webcash_best *bests;  /* one for each unit, sorted by prefix size */
    size_t *group_starts; /* in `bests`; one more than there are groups */
} webcash_search;

extern const gpu_work cmill_webcash_gpu_work;
extern const self_test cmill_webcash_self_test;

static inline uint64_t group_size(const void *state, size_t group) {
    const webcash_search *search = state;
    return search->group_starts[group + 1] - search->group_starts[group];
}

static inline webcash_best *group_bests(const webcash_search *search, size_t group) {
    return &search->bests[search->group_starts[group]];
}

static inline uint32_t first_nonce(const webcash_search *search, const work_lease *lease) {
    return (uint32_t)(search->job.start + lease->first);
}

/* A lease's results are a best for each unit of its group, in its scratch. */
static inline webcash_best *clear_lease_bests(const webcash_search *search,
                                              const work_lease *lease) {
    webcash_best *found = lease->scratch;
    for (size_t i = 0; i < group_size(search, lease->job); i++)
        found[i] = (webcash_best){group_bests(search, lease->job)[i].unit,
                                  (uint32_t)search->job.difficulty, WEBCASH_NO_NONCE};
    return found;
}

static inline void keep_better(webcash_best *best, uint32_t zeros, uint32_t nonce) {
    if (zeros > best->zeros ||
        (zeros == best->zeros && (best->nonce == WEBCASH_NO_NONCE || nonce > best->nonce)))
        best->zeros = zeros, best->nonce = nonce;
}

#endif
