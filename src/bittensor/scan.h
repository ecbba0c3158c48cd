/* A Bittensor search, as its CPU and GPU parts share it. A lease's scratch is its find. */
#ifndef CMILL_BITTENSOR_SCAN_H
#define CMILL_BITTENSOR_SCAN_H

#include "bittensor/kernel.h"
#include "bittensor/reference.h"
#include "scheduler/scheduler.h"

typedef struct {
    cmill_bittensor_job job;
    const bittensor_kernel *kernel;
    cmill_bittensor_find *first_winner;
} bittensor_search;

extern const gpu_work cmill_bittensor_gpu_work;
extern const self_test cmill_bittensor_self_test;

/* The top 64 bits of (2^256 - 1) / difficulty. */
static inline uint64_t top_word_limit(const cmill_bittensor_job *job) {
    return UINT64_MAX / job->difficulty;
}

/* The lease's find has the seal of its try number `index`. Ends the lease there if that wins. */
static inline void claim_if_winner(const cmill_bittensor_job *job, work_lease *lease,
                                   uint64_t index) {
    cmill_bittensor_find *find = lease->scratch;
    if (!cmill_bittensor_seal_wins(find->seal, job->difficulty)) return;
    find->nonce = job->start + lease->first + index;
    find->found = lease->is_last = true;
    lease->count = index + 1;
}

#endif
