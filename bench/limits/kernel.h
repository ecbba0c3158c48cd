/* Loops that do nothing but one kind of instruction, with no wait between them. */
#ifndef CMILL_BENCH_LIMITS_KERNEL_H
#define CMILL_BENCH_LIMITS_KERNEL_H

#include "os/builds.h"

/* Returns how much it did. Takes about a millisecond. */
typedef double limit_loop(void);

/* The last two may be NULL. */
typedef struct {
    limit_loop *vector_bytes; /* through additions and exclusive ors */
    limit_loop *byte_products;
    limit_loop *sha_rounds;
    /* Reads `streams` stretches of memory side by side. */
    void (*read)(const uint8_t *memory, size_t size, size_t streams);
} limits_kernel;

extern const kernel_build cmill_limits_builds[];

#endif
