/* The integral of one evenly spaced line, taken a block at a time and in any order.
 *
 * Samples that always share a weight are summed together, so the weights can wait until the count
 * is known, and the same sums give the rule at twice the step.
 */
#ifndef CMILL_INTEGRATE_WEIGHTED_SUM_H
#define CMILL_INTEGRATE_WEIGHTED_SUM_H

#include "integrate/exact_sum.h"
#include "integrate/kernel.h"
#include "integrate/rules.h"

/* No rule gives a weight of their own to more of the last samples. */
enum { TAIL_SAMPLES = 3 };

/* What all the pieces of one integral share. */
typedef struct {
    const integrate_kernel *kernel;
    cmill_rule rule;
    cmill_type type;
    int64_t stride; /* bytes */
    uint64_t count; /* any larger number will do for blocks before the tail */
} sample_layout;

static inline uint64_t tail_start(const sample_layout *layout) {
    return layout->count > TAIL_SAMPLES ? layout->count - TAIL_SAMPLES : 1;
}

enum { INNER_CLASSES = 2 * RULE_PERIOD };

#define NO_POSITION UINT64_MAX

typedef struct {
    exact_sum inner[INNER_CLASSES]; /* by position modulo their number, or by Romberg's level */
    exact_sum from_gpus;            /* with the rule's weights applied */
    double ends[1 + TAIL_SAMPLES];  /* the first sample, then the tail */
    uint64_t first_nonfinite;
    bool has_nan;
} weighted_sum;

void cmill_weighted_sum_clear(weighted_sum *total);

/* Adds the `count` samples at `samples`, the first of which has position `first`. A piece is whole
 * blocks, except at the end of the integral. */
void cmill_weighted_sum_add(weighted_sum *total, const sample_layout *layout, const void *samples,
                            uint64_t first, uint64_t count, double staging[BLOCK_SAMPLES]);

void cmill_weighted_sum_add_one(weighted_sum *total, const sample_layout *layout, double sample,
                                uint64_t position);

void cmill_weighted_sum_merge(weighted_sum *total, const weighted_sum *other);

/* `estimate` gets NaN if the count gives none. It means nothing if a GPU had a part. */
double cmill_weighted_sum_value(const weighted_sum *total, const sample_layout *layout, double dx,
                                double *estimate);

#endif
