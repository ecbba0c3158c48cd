/* Loops that each run one kind of instruction as fast as the core can. No instruction waits for
 * another's result. */
#ifndef CMILL_BENCH_LIMITS_KERNEL_H
#define CMILL_BENCH_LIMITS_KERNEL_H

#include "os/builds.h"

/* Runs for about a millisecond, and returns the amount of work that it did. */
typedef double limit_loop(void);

/* The loops of one build. byte_products and sha_rounds are NULL if it lacks their instructions. */
typedef struct {
    limit_loop *vector_bytes; /* through additions and exclusive ors */
    limit_loop *byte_products;
    limit_loop *sha_rounds;
    /* Reads `streams` stretches of memory side by side. */
    void (*read)(const uint8_t *memory, size_t size, size_t streams);
} limits_kernel;

extern const kernel_build cmill_limits_builds[];

#endif
