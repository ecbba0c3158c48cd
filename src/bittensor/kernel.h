/* The CPU kernel of the Bittensor search. */
#ifndef CMILL_BITTENSOR_KERNEL_H
#define CMILL_BITTENSOR_KERNEL_H

#include "checkmill/bittensor.h"
#include "os/builds.h"

typedef struct {
    /* Returns how many nonces from `first` on, modulo 2^64, come before the first whose seal has a
     * top 64-bit word of at most `top_limit`; `count` if none of that many has. */
    uint64_t (*scan)(const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], uint64_t first,
                     uint64_t count, uint64_t top_limit);
} bittensor_kernel;

extern const kernel_build cmill_bittensor_builds[];

#endif
