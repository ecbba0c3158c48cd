/* The interface of the CPU kernel that scans Webcash nonces. */
#ifndef CMILL_WEBCASH_KERNEL_H
#define CMILL_WEBCASH_KERNEL_H

#include "checkmill/webcash.h"
#include "os/builds.h"

/* Every build hashes nonces in tiles whose size divides this number. */
enum { WEBCASH_GRAIN = 32 };

#define WEBCASH_NO_NONCE UINT32_MAX

/* The best nonce found so far for one work unit. `nonce` is WEBCASH_NO_NONCE until there is one. */
typedef struct {
    const cmill_webcash_unit *unit;
    uint32_t zeros; /* the leading zero bits of that nonce's hash; until then, the difficulty */
    uint32_t nonce;
} webcash_best;

typedef struct {
    /* Tries `count` nonces from `first` on with every unit, and replaces a unit's best whenever a
     * nonce has at least as many zeros. The units must have the same prefix size, and the range
     * must lie above every nonce that `bests` already holds. */
    void (*scan)(webcash_best *bests, size_t unit_count, uint32_t first, uint32_t count);
} webcash_kernel;

extern const kernel_build cmill_webcash_builds[];

#endif
