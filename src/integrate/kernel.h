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

#include "checkmill/integrate.h"
#include "os/builds.h"

enum {
    ACCUMULATORS = 24, /* a multiple of every vector's width and of every rule's period */
    STRIP_SAMPLES = 16 * ACCUMULATORS,
    BLOCK_STRIPS = 32,
    BLOCK_SAMPLES = BLOCK_STRIPS * STRIP_SAMPLES,
};

/* Sums the first `strips` strips of a block into `sums`. The samples may have any alignment. */
typedef void block_summer(double sums[ACCUMULATORS], const void *samples, size_t strips);

enum { STRIP_PANELS = 32, TILE_SAMPLES = 2048 };

/* A run of `count` consecutive panels in each of `width` lines. Each array is stored row by row,
 * with `width` elements in a row. */
typedef struct {
    cmill_rule rule;
    bool is_coarse; /* uses every other row, and half as many panels in a strip */
    uint64_t first; /* the index of the first panel in its line */
    size_t count, width;
    const double *y, *x;  /* start at the first panel's first row; x may be NULL */
    const double *steps;  /* each row's x minus that of the row before; NULL to use `dx` */
    bool is_within_twice; /* true if each step is known to be within 2x of the previous one */
    double dx;
    const double *level_weights; /* for Romberg's rule */
    double *running;             /* starts at the first panel's second row; may be NULL */
} panel_run;

/* The running sums, with one element for each line. A line's integral so far is (high + low) +
 * strip. `high` is the sum of the finished strips, `low` collects its rounding errors, and `strip`
 * is the sum of the current strip. */
typedef struct {
    double *high, *low, *strip;
} panel_sums;

/* Scratch for the integral over each panel, and over the first half of each. */
typedef struct {
    double whole[TILE_SAMPLES], halves[TILE_SAMPLES];
} panel_terms;

/* What sum_strips did. */
typedef struct {
    size_t panels; /* the number that it summed */
    /* Whether those panels' steps, and the two steps before them, all have one sign, and whether
     * the two steps of each panel are within a factor of two. True is certain, but false is not. */
    bool is_ordered, is_within_twice;
} strips_done;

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
