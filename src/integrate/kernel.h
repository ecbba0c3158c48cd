/* The interface of the CPU kernels for integration. They compute plain sums of a block of samples,
 * and sums of a rule's panels. The order of the additions depends only on the samples' positions,
 * so every instruction set gives the same bits. plan.h defines the terms.
 *
 * A block is cut into strips of samples. Each sample is added to accumulator (position modulo 24)
 * of its strip, and then the block's strips are added in order. That makes at most 15 + 31
 * roundings. With 3 more to fold the accumulators, 1 to convert a 64-bit integer and 3 to scale,
 * the error is below 54 x 2^-53 = 6e-15 times the sum of the terms' magnitudes. The sums of
 * different blocks are added exactly.
 *
 * Panels are taken in strips of 32. A strip is summed in order, and the strips are added with
 * compensated summation. With up to 12 roundings within a panel, the error of any running sum is
 * below 46 x 2^-53 times the sum of its terms' magnitudes. */
#ifndef CMILL_INTEGRATE_KERNEL_H
#define CMILL_INTEGRATE_KERNEL_H

#include "integrate/panel_run.h"
#include "os/builds.h"

enum {
    ACCUMULATORS = 24, /* a multiple of every vector's width and of every rule's period */
    STRIP_SAMPLES = 16 * ACCUMULATORS,
    BLOCK_STRIPS = 32,
    BLOCK_SAMPLES = BLOCK_STRIPS * STRIP_SAMPLES,
};

/* Sums the first `strips` strips of a block into `sums`. The samples may have any alignment. */
typedef void block_summer(double sums[ACCUMULATORS], const void *samples, size_t strips);

typedef struct {
    block_summer *sum_f32, *sum_f64;
    /* The fast path for one long line. It sums as many of the run's first panels as fill whole
     * vectors of strips, and does not use run->steps. The run must have one line, start at the
     * beginning of a strip, and use the trapezoid rule or Simpson's 1/3 rule. The two rows of x
     * before the run may be read. Without x, it also adds the coarse panels of the same rows to
     * sums[1]. */
    strips_done (*sum_strips)(const panel_run *run, const panel_sums sums[2]);
    /* Adds any run of panels to `sums`, and writes their running integrals if those are wanted. */
    void (*sum_panels)(const panel_run *run, panel_terms *scratch, panel_sums sums);
    /* Sets steps[i] to x[i] - x[i - width], for `count` elements. */
    void (*take_steps)(double *steps, const double *x, size_t width, size_t count);
    /* Returns true if each of `count` steps has the sign of the one `width` before it and, if
     * `in_size` is set, is within a factor of two of it. True is certain, but false is not. */
    bool (*steps_are_alike)(const double *steps, size_t width, size_t count, bool in_size);
} integrate_kernel;

extern const kernel_build cmill_integrate_builds[];

#endif
