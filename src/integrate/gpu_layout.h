/* The constants and structs that sum.gpu shares with the host code. */
#ifndef CMILL_INTEGRATE_GPU_LAYOUT_H
#define CMILL_INTEGRATE_GPU_LAYOUT_H

#include <stdint.h>

/* A tile is the samples that THREADS_PER_TILE threads sum together. Its terms are added as
 * integers, which loses less than 2^-32 of the largest one. Only the sum is converted to float32,
 * with two roundings of at most 2^-23 each. The error is therefore below 1e-6 times the sum of the
 * terms' magnitudes, whether the device rounds to nearest or toward zero. */
#define THREADS_PER_TILE 64u
#define SAMPLES_PER_THREAD 32u
#define WEIGHT_BITS 5u

struct integrate_params {
    uint32_t weights; /* for positions 0 to 5 modulo 6, WEIGHT_BITS each, lowest first */
    uint32_t tiles;
};

struct tile_sum {
    float sum;
    /* The bit pattern of the largest magnitude in the tile, from which the host tells whether
     * float32 could hold the sum. */
    uint32_t largest;
};

#endif
