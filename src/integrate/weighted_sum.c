/* Sums the blocks of an evenly spaced line into classes of equal weight, and applies a rule's
 * weights to those sums. */
#include "integrate/weighted_sum.h"

#include "base/element.h"
#include "base/util.h"

#include <math.h>
#include <string.h>

/* A position modulo 8 identifies Romberg's first three levels, so the kernel's accumulators can sum
 * those. Every eighth sample has a higher level, and is added singly. */
enum { ROMBERG_PERIOD = 8 };

_Static_assert(ACCUMULATORS % INNER_CLASSES == 0 && ACCUMULATORS % ROMBERG_PERIOD == 0 &&
                   (int)ROMBERG_LEVELS <= (int)INNER_CLASSES,
               "an accumulator's samples must share one class");

void cmill_weighted_sum_clear(weighted_sum *total) {
    memset(total, 0, sizeof *total);
    total->first_nonfinite = NO_POSITION;
}

static size_t class_of(cmill_rule rule, uint64_t position) {
    return rule == CMILL_RULE_ROMBERG ? romberg_level(position) : position % INNER_CLASSES;
}

void cmill_weighted_sum_add_one(weighted_sum *total, const sample_layout *layout, double sample,
                                uint64_t position) {
    if (position > 0 && position < tail_start(layout))
        cmill_exact_sum_add(&total->inner[class_of(layout->rule, position)], sample);
    else
        total->ends[position ? 1 + position - tail_start(layout) : 0] += sample;
    if (!isfinite(sample)) total->first_nonfinite = min_u64(total->first_nonfinite, position);
    total->has_nan |= isnan(sample);
}

/* Adds the block's end samples singly, since they have weights of their own, and replaces them with
 * zeros for the kernel. */
static void take_out_ends(weighted_sum *total, const sample_layout *layout, double *block,
                          uint64_t first, size_t count) {
    for (uint64_t position = max_u64(first, tail_start(layout)); position < first + count;
         position++) {
        cmill_weighted_sum_add_one(total, layout, block[position - first], position);
        block[position - first] = 0;
    }
    if (first == 0) {
        cmill_weighted_sum_add_one(total, layout, block[0], 0);
        block[0] = 0;
    }
}

/* Adds the kernel's accumulators to their classes. If any of them is NaN or infinite, it adds
 * nothing and returns false. For Romberg's rule it leaves out accumulator 0, which mixes all the
 * higher levels. */
static bool add_accumulators(weighted_sum *total, cmill_rule rule, double sums[ACCUMULATORS]) {
    const size_t period = rule == CMILL_RULE_ROMBERG ? ROMBERG_PERIOD : INNER_CLASSES;
    for (size_t i = period; i < ACCUMULATORS; i++) sums[i % period] += sums[i];
    for (size_t i = 0; i < period; i++)
        if (!isfinite(sums[i])) return false;
    for (size_t i = rule == CMILL_RULE_ROMBERG ? 1 : 0; i < period; i++)
        cmill_exact_sum_add(&total->inner[class_of(rule, i)], sums[i]);
    return true;
}

/* Adds one block. The kernel reads adjacent floats in place. Any other block, and any that holds an
 * end, is first converted into `staging`. */
static void add_block(weighted_sum *total, const sample_layout *layout, const void *samples,
                      uint64_t first, size_t count, double *staging) {
    const cmill_type type = layout->type;
    const bool has_ends = first == 0 || first + BLOCK_SAMPLES > tail_start(layout);
    const bool in_place = !has_ends && (type == CMILL_F32 || type == CMILL_F64) &&
                          layout->stride == (int64_t)cmill_element_size(type);
    const size_t strips = divide_up(count, STRIP_SAMPLES);
    double sums[ACCUMULATORS];
    if (in_place) {
        block_summer *sum = type == CMILL_F32 ? layout->kernel->sum_f32 : layout->kernel->sum_f64;
        sum(sums, samples, strips);
    } else {
        cmill_elements_to_f64(staging, samples, type, layout->stride, count);
        memset(staging + count, 0, (strips * STRIP_SAMPLES - count) * sizeof *staging);
        take_out_ends(total, layout, staging, first, count);
        layout->kernel->sum_f64(sums, staging, strips);
    }
    const bool is_added = add_accumulators(total, layout->rule, sums);
    if (is_added && layout->rule != CMILL_RULE_ROMBERG) return;
    /* Nothing more can be learnt once the total is NaN and an earlier bad sample is known. */
    if (!is_added && total->has_nan && total->first_nonfinite < first) return;

    /* What is left is added one sample at a time. That is either Romberg's higher levels, or a
     * whole block whose sum was not finite. In the second case this finds the NaN or infinity, or
     * gives the right sum if the kernel's merely overflowed. */
    const size_t step = is_added ? ROMBERG_PERIOD : 1;
    if (in_place)
        cmill_elements_to_f64(staging, samples, type, (int64_t)step * layout->stride, count / step);
    for (size_t i = 0; i < count; i += step)
        cmill_weighted_sum_add_one(total, layout, staging[in_place ? i / step : i], first + i);
}

void cmill_weighted_sum_add(weighted_sum *total, const sample_layout *layout, const void *samples,
                            uint64_t first, uint64_t count, double staging[BLOCK_SAMPLES]) {
    for (uint64_t done = 0; done < count; done += BLOCK_SAMPLES)
        add_block(total, layout, (const char *)samples + (int64_t)done * layout->stride,
                  first + done, min_u64(BLOCK_SAMPLES, count - done), staging);
}

void cmill_weighted_sum_merge(weighted_sum *total, const weighted_sum *other) {
    for (size_t i = 0; i < INNER_CLASSES; i++)
        cmill_exact_sum_merge(&total->inner[i], &other->inner[i], 1);
    cmill_exact_sum_merge(&total->from_gpus, &other->from_gpus, 1);
    for (size_t i = 0; i < COUNT_OF(total->ends); i++) total->ends[i] += other->ends[i];
    total->first_nonfinite = min_u64(total->first_nonfinite, other->first_nonfinite);
    total->has_nan |= other->has_nan;
}

/* Returns the result of applying the rule to every 2^level-th sample. */
static double apply_rule(const weighted_sum *total, const sample_layout *layout, unsigned level,
                         double dx) {
    const uint64_t spacing = (uint64_t)1 << level, count = (layout->count - 1) / spacing + 1;
    const rule_weights weights = cmill_rule_weights(layout->rule, count);
    exact_sum sum = total->from_gpus;
    for (size_t i = 0; i < INNER_CLASSES; i++) {
        const uint64_t member = layout->rule == CMILL_RULE_ROMBERG ? (uint64_t)1 << i : i;
        if (member % spacing == 0)
            cmill_exact_sum_merge(&sum, &total->inner[i],
                                  weights.inner[member / spacing % RULE_PERIOD]);
    }
    for (size_t i = 0; i < COUNT_OF(total->ends); i++) {
        const uint64_t position = i ? tail_start(layout) + i - 1 : 0;
        if (position >= layout->count || position % spacing) continue;
        for (uint8_t times = cmill_rule_weight_at(&weights, count, position / spacing); times > 0;
             times--)
            cmill_exact_sum_add(&sum, total->ends[i]);
    }
    return cmill_exact_sum_scaled(&sum, (double)weights.divisor / (double)spacing, dx);
}

double cmill_weighted_sum_value(const weighted_sum *total, const sample_layout *layout, double dx,
                                double *estimate) {
    const uint64_t count = layout->count;
    const bool has_estimate = cmill_rule_has_estimate(layout->rule, count);
    double fine = apply_rule(total, layout, 0, dx), coarse = NAN;
    if (has_estimate && layout->rule == CMILL_RULE_ROMBERG) {
        const unsigned levels = romberg_level(count - 1) + 1;
        double trapezoids[ROMBERG_LEVELS] = {fine};
        for (unsigned level = 1; level < levels; level++)
            trapezoids[level] = apply_rule(total, layout, level, dx);
        fine = cmill_romberg_extrapolate(trapezoids, levels, count);
        coarse = cmill_romberg_extrapolate(trapezoids + 1, levels - 1, count / 2 + 1);
    } else if (has_estimate && estimate) {
        coarse = apply_rule(total, layout, 1, dx);
    }
    if (estimate) *estimate = cmill_rule_estimate(layout->rule, fine, coarse);
    return fine;
}
