/* The part of SHA-256 that many nonces have in common. The host code and the CPU and GPU kernels
 * all include this file.
 *
 * The prefix and the little-endian nonce fill three SHA-256 blocks. The first block holds only the
 * prefix. Bytes 0 to 4 of the nonce end the second block, and bytes 5 to 7 start the third. A span
 * is a range of 2^40 nonces that share bytes 5 to 7. For a whole span, the first block, rounds 0 to
 * 13 of the second and the message schedule of the third are the same, so they are computed once,
 * in a plan. */
#ifndef CMILL_BITTENSOR_PLAN_H
#define CMILL_BITTENSOR_PLAN_H

#include "scheduler/winners_layout.h"

#define SPAN_BITS 40u
#define FIXED_ROUNDS 14u

struct span_plan {
    uint32_t midstate[8];           /* after the first block */
    uint32_t second_state[8];       /* after the second block's fixed rounds */
    uint32_t second_words[16];      /* the second block, with zeros for the nonce's bytes */
    uint32_t third_keyed_words[64]; /* the third block's schedule plus the round constants */
};

/* The parameters of a GPU launch, which tries `count` nonces from `first` on. They must all lie in
 * the plan's span. */
struct bittensor_params {
    struct winner_filter winners;
    uint64_t first;
    uint32_t count, unused;
};

/* Makes the plan for the span that contains `nonce`. GROUP is defined only in GPU kernels, which
 * must not see this declaration. */
#ifndef GROUP
void cmill_bittensor_plan(struct span_plan *plan, const uint8_t *prefix, uint64_t nonce);
#endif

#endif
