/* The input and the results of the CPU kernels that sum panels. kernel.h declares those kernels,
 * and plan.h defines the terms. */
#ifndef CMILL_INTEGRATE_PANEL_RUN_H
#define CMILL_INTEGRATE_PANEL_RUN_H

#include "checkmill/integrate.h"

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

#endif
