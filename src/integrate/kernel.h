/* The CPU kernels of quadrature: plain sums of a block of samples, and sums of a rule's panels.
 * The order of additions is fixed by sample position, so every instruction set gives the same bits.
 *
 * Blocks. A sample goes to accumulator (position modulo 24) of its strip, and the strips of a block
 * are added in order. That is at most 15 + 31 roundings; with 3 to fold the accumulators, 1 to read
 * a 64-bit integer and 3 to scale, the error is below 54 x 2^-53 = 6e-15 of sum|terms|. Blocks are
 * added exactly.
 *
 * Panels. A strip of 32 is summed in order, and strips are added with their rounding errors kept.
 * With up to 12 roundings in a panel, the error of any running sum is below 46 x 2^-53 of its
 * sum|terms|.
 */
#ifndef CMILL_INTEGRATE_KERNEL_H
#define CMILL_INTEGRATE_KERNEL_H

#include "checkmill/integrate.h"
#include "os/builds.h"

enum {
    ACCUMULATORS = 24, /* whole vectors of any width, and whole periods of every rule */
    STRIP_SAMPLES = 16 * ACCUMULATORS,
    BLOCK_STRIPS = 32,
    BLOCK_SAMPLES = BLOCK_STRIPS * STRIP_SAMPLES,
};

/* The samples may have any alignment. */
typedef void block_summer(double sums[ACCUMULATORS], const void *samples, size_t strips);

enum { STRIP_PANELS = 32, TILE_SAMPLES = 2048 };

/* Consecutive panels of `width` lines. Each array is rows of that many. */
typedef struct {
    cmill_rule rule;
    bool is_coarse; /* takes every other row, and half as many panels to a strip */
    uint64_t first; /* the first panel's number */
    size_t count, width;
    const double *y, *x;  /* from the first panel's first row; x may be NULL */
    const double *steps;  /* likewise, each from the row before; or NULL for `dx` */
    bool is_within_twice; /* Each step is known to be within a factor of two of the one before. */
    double dx;
    const double *level_weights; /* for Romberg's rule */
    double *running;             /* from the first panel's second row; may be NULL */
} panel_run;

/* A line's integral so far is (high + low) + strip. */
typedef struct {
    double *high, *low, *strip;
} panel_sums;

typedef struct {
    double whole[TILE_SAMPLES], halves[TILE_SAMPLES];
} panel_terms;

typedef struct {
    size_t panels;
    /* Of their steps, and the two before. Either may be false wrongly. */
    bool is_ordered, is_within_twice;
} strips_done;

typedef struct {
    block_summer *sum_f32, *sum_f64;
    /* Takes as many of the panels as suit it, and needs no steps. The run has one line, starts a
     * strip, and is of the trapezoid rule or Simpson's 1/3. Two rows of x above it may be read.
     * Without x it adds the same rows at twice the step to the second sums. */
    strips_done (*sum_strips)(const panel_run *run, const panel_sums sums[2]);
    void (*sum_panels)(const panel_run *run, panel_terms *scratch, panel_sums sums);
    /* Of `count` elements, each against the one `width` before it. Steps are alike if they have one
     * sign and, if asked, are within a factor of two. That may be denied wrongly. */
    void (*take_steps)(double *steps, const double *x, size_t width, size_t count);
    bool (*steps_are_alike)(const double *steps, size_t width, size_t count, bool in_size);
} integrate_kernel;

extern const kernel_build cmill_integrate_builds[];

#endif
