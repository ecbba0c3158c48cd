/* What the nonces of one span have in common. Shared by the host and both kernels.
 *
 * Prefix and nonce fill three SHA-256 blocks. The first never changes. Nonce bytes 0 to 4 are the
 * end of the second, and bytes 5 to 7 start the third. So over a span of 2^40 nonces, rounds 0 to
 * 13 of the second block and the whole schedule of the third are worked out once. */
#ifndef CMILL_BITTENSOR_PLAN_H
#define CMILL_BITTENSOR_PLAN_H

#include "scheduler/winners_layout.h"

#define SPAN_BITS 40u
#define FIXED_ROUNDS 14u

struct span_plan {
    uint32_t midstate[8];     /* after the first block */
    uint32_t second_state[8]; /* after the second block's fixed rounds */
    uint32_t second_words[16];
    uint32_t third_keyed_words[64];
};

/* The range lies within the plan's span. */
struct bittensor_params {
    struct winner_filter winners;
    uint64_t first;
    uint32_t count, unused;
};

#ifndef GROUP
void cmill_bittensor_plan(struct span_plan *plan, const uint8_t *prefix, uint64_t nonce);
#endif

#endif
