/* The constants and parameters that scan.gpu shares with the host code. */
#ifndef CMILL_WEBCASH_GPU_LAYOUT_H
#define CMILL_WEBCASH_GPU_LAYOUT_H

#include "scheduler/winners_layout.h"

/* The most work units in a group, which shares one message schedule for each nonce. The CPU uses
 * the same limit. With 256 units, computing the schedule is well under 1% of the work. */
#define WEBCASH_GROUP_UNITS 256u

/* The kernel reports each unit's best try in one word, so that an atomic maximum can pick it. The
 * word is (zeros + 1) << WEBCASH_NONCE_BITS | nonce, or 0 if no try qualified. One more word
 * follows that of the last unit, and the kernel sets it to 1 when it meets the planted try. */
#define WEBCASH_NONCE_BITS 20u

/* The parameters of a launch, which tries `count` nonces from `first` on with every unit. A try's
 * index is unit x count + (nonce - first).
 *
 * The kernel computes only the first 32-bit word of each hash. If that word is zero, the try goes
 * in the list of winners and the host counts its zeros. Any other try can become its unit's best,
 * provided that the word is at most `limit`. */
struct webcash_params {
    struct winner_filter winners;
    uint64_t message_bits;
    uint32_t first, count, unit_count, limit;
};

#endif
