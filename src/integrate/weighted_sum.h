/* Integrates one evenly spaced line by blocks, which may be added in any order. plan.h defines the
 * terms.
 *
 * Samples that are sure to get the same weight form a class, and each class has a plain sum. The
 * first sample and the last few, called the ends, are kept separately. The weights are applied only
 * at the finish, so the number of samples need not be known in advance, and the same sums also give
 * the coarse integral. */
#ifndef CMILL_INTEGRATE_WEIGHTED_SUM_H
#define CMILL_INTEGRATE_WEIGHTED_SUM_H

#include "integrate/exact_sum.h"
#include "integrate/kernel.h"
#include "integrate/rules.h"

/* The tail is the last samples of a line, whose weights may differ from the repeating pattern. No
 * rule has more than this many. */
enum { TAIL_SAMPLES = 3 };

/* The description of a line, which is the same for all of its blocks. */
typedef struct {
    const integrate_kernel *kernel;
    cmill_rule rule;
    cmill_type type;
    int64_t stride; /* bytes */
    uint64_t count; /* samples in the line; for blocks before the tail, any larger number will do */
} sample_layout;

/* Returns the position at which the tail starts. It never includes the first sample. */
static inline uint64_t tail_start(const sample_layout *layout) {
    return layout->count > TAIL_SAMPLES ? layout->count - TAIL_SAMPLES : 1;
}

/* The number of classes. It covers two periods of the weights, because the coarse rule skips every
 * other sample. */
enum { INNER_CLASSES = 2 * RULE_PERIOD };

#define NO_POSITION UINT64_MAX

typedef struct {
    exact_sum inner[INNER_CLASSES]; /* by position modulo their number, or by Romberg's level */
    exact_sum from_gpus;            /* the GPUs' sums, which already include the weights */
    double ends[1 + TAIL_SAMPLES];  /* the first sample, then the tail */
    uint64_t first_nonfinite;
    bool has_nan;
} weighted_sum;

/* Empties a sum. */
void cmill_weighted_sum_clear(weighted_sum *total);

/* Adds the `count` samples at `samples`, the first of which has position `first`. They must be
 * whole blocks, except at the end of the line. `staging` is scratch. */
void cmill_weighted_sum_add(weighted_sum *total, const sample_layout *layout, const void *samples,
                            uint64_t first, uint64_t count, double staging[BLOCK_SAMPLES]);

/* Adds a single sample, with no rounding. */
void cmill_weighted_sum_add_one(weighted_sum *total, const sample_layout *layout, double sample,
                                uint64_t position);

/* Adds the sum of other blocks of the same line to `total`. */
void cmill_weighted_sum_merge(weighted_sum *total, const weighted_sum *other);

/* Applies the weights and returns the integral. Unless `estimate` is NULL, it gets the error
 * estimate, or NaN if the count does not allow one. The estimate is meaningless if a GPU summed any
 * of the blocks. */
double cmill_weighted_sum_value(const weighted_sum *total, const sample_layout *layout, double dx,
                                double *estimate);

#endif
