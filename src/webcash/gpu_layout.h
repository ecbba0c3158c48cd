/* Shared by the host and scan.gpu. */
#ifndef CMILL_WEBCASH_GPU_LAYOUT_H
#define CMILL_WEBCASH_GPU_LAYOUT_H

#include "scheduler/winners_layout.h"

/* Units that share a schedule, on the CPU too. At 256 it is well under 1% of the work. */
#define WEBCASH_GROUP_UNITS 256u

/* A unit's best is 0, or (zeros + 1) << WEBCASH_NONCE_BITS | nonce. One more follows the last
 * unit's, and the planted try sets it to 1. */
#define WEBCASH_NONCE_BITS 20u

/* A try's index is unit x count + (nonce - first). The list takes those with 32 zeros or more,
 * which the host counts; the rest compete for their unit's best if their word is at most `limit`.
 */
struct webcash_params {
    struct winner_filter winners;
    uint64_t message_bits;
    uint32_t first, count, unit_count, limit;
};

#endif
