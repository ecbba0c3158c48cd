/* The state of a Bittensor scan, which the CPU code (bittensor.c) and the GPU code (gpu.c) share. A
 * lease leaves its result in its scratch, as a cmill_bittensor_find. */
#ifndef CMILL_BITTENSOR_SCAN_H
#define CMILL_BITTENSOR_SCAN_H

#include "bittensor/kernel.h"
#include "bittensor/reference.h"
#include "scheduler/scheduler.h"

typedef struct {
    cmill_bittensor_job job;
    const bittensor_kernel *kernel;
    cmill_bittensor_find *first_winner;
} bittensor_scan;

extern const gpu_work cmill_bittensor_gpu_work;
extern const self_test cmill_bittensor_self_test;

/* Returns the top 64 bits of (2^256 - 1) / difficulty. A seal whose top 64 bits exceed this cannot
 * win. */
static inline uint64_t top_word_limit(const cmill_bittensor_job *job) {
    return UINT64_MAX / job->difficulty;
}

/* Tests the seal in the lease's find, which the caller has computed for the nonce at offset `index`
 * in the lease. If it wins, this completes the find and ends the lease at that nonce. */
static inline void claim_if_winner(const cmill_bittensor_job *job, work_lease *lease,
                                   uint64_t index) {
    cmill_bittensor_find *find = lease->scratch;
    if (!cmill_bittensor_seal_wins(find->seal, job->difficulty)) return;
    find->nonce = job->start + lease->first + index;
    find->found = true;
    lease->is_last = true;
    lease->count = index + 1;
}

#endif
