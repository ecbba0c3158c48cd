/* The interface of the CPU kernel that scans Bittensor nonces. */
#ifndef CMILL_BITTENSOR_KERNEL_H
#define CMILL_BITTENSOR_KERNEL_H

#include "checkmill/bittensor.h"
#include "os/builds.h"

typedef struct {
    /* Tries up to `count` nonces from `first` on, wrapping at 2^64, and stops at the first whose
     * seal has a top 64-bit word of at most `top_limit`. Returns that nonce's offset from `first`,
     * or `count` if there is none. */
    uint64_t (*scan)(const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], uint64_t first,
                     uint64_t count, uint64_t top_limit);
} bittensor_kernel;

extern const kernel_build cmill_bittensor_builds[];

#endif
