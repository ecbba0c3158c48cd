/* Shared by the host and sum.gpu. */
#ifndef CMILL_INTEGRATE_GPU_LAYOUT_H
#define CMILL_INTEGRATE_GPU_LAYOUT_H

#include <stdint.h>

/* A tile's terms are added as integers, which loses under 2^-32 of its largest. Only the sum
 * becomes a float32, in two roundings of at most 2^-23. So a tile is within 1e-6 of sum|terms|
 * whether the device rounds to nearest or toward zero. */
#define THREADS_PER_TILE 64u
#define SAMPLES_PER_THREAD 32u
#define WEIGHT_BITS 5u

struct integrate_params {
    uint32_t weights; /* of positions 0 to 5 modulo 6, from the low bits up */
    uint32_t tiles;
};

struct tile_sum {
    float sum;
    uint32_t largest; /* the bits of the largest magnitude, which tell if float32 was enough */
};

#endif
