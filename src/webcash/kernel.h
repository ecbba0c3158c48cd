/* The CPU kernel of the Webcash search. */
#ifndef CMILL_WEBCASH_KERNEL_H
#define CMILL_WEBCASH_KERNEL_H

#include "checkmill/webcash.h"
#include "os/builds.h"

/* Every kernel's tile of nonces divides this. */
enum { WEBCASH_GRAIN = 32 };

#define WEBCASH_NO_NONCE UINT32_MAX

typedef struct {
    const cmill_webcash_unit *unit;
    uint32_t zeros; /* of `nonce`; until there is one, the difficulty */
    uint32_t nonce;
} webcash_best;

typedef struct {
    /* Replaces each best with any nonce of the range that has as many zeros or more. The units
     * share one prefix size, and the range lies above every nonce already held. */
    void (*scan)(webcash_best *bests, size_t unit_count, uint32_t first, uint32_t count);
} webcash_kernel;

extern const kernel_build cmill_webcash_builds[];

#endif
