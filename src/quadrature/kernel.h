/* The CPU kernel of quadrature: plain sums of a block of samples.
 *
 * Blocks and accumulators are fixed by sample position, so every instruction set gives the same
 * bits. A sample goes to accumulator (position modulo 24) of its strip, and the strips of a block
 * are added in order. That is at most 15 + 31 roundings; with 3 to fold the accumulators, 1 to read
 * a 64-bit integer and 3 to scale, the error is below 54 x 2^-53 = 6e-15 of sum|terms|. Blocks are
 * added exactly.
 */
#ifndef CMILL_QUADRATURE_KERNEL_H
#define CMILL_QUADRATURE_KERNEL_H

#include "base/builds.h"

enum {
    ACCUMULATORS = 24, /* whole vectors of any width, and whole periods of every rule */
    STRIP_SAMPLES = 16 * ACCUMULATORS,
    BLOCK_STRIPS = 32,
    BLOCK_SAMPLES = BLOCK_STRIPS * STRIP_SAMPLES,
};

/* The samples may have any alignment. */
typedef void block_summer(double sums[ACCUMULATORS], const void *samples, size_t strips);

typedef struct {
    block_summer *sum_f32, *sum_f64;
} quadrature_kernel;

extern const kernel_build cmill_quadrature_builds[];

#endif
