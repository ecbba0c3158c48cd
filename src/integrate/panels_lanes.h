/* The general kernel for summing panels. It first computes the integral over each panel of a tile,
 * and then adds those terms in order. It is written as plain loops that the compiler vectorises:
 * along the line if the tile has only one, and across the lines if it has many. */
#ifndef CMILL_INTEGRATE_PANELS_LANES_H
#define CMILL_INTEGRATE_PANELS_LANES_H

#include "base/util.h"
#include "integrate/panel_run.h"
#include "integrate/panels.h"
#include "integrate/rules.h"

#include <float.h>
#include <math.h>

/* Stores `formula` in `terms` for each panel of each line. It uses the caller's `count`, `width`
 * and `next`. In the formula, `at` is the index of the panel's first sample, and `next` is the
 * distance from one sample to the next. */
#define FILL_TERMS(terms, intervals, formula)                                                      \
    for (size_t panel = 0; panel < count; panel++)                                                 \
        for (size_t lane = 0; lane < width; lane++) {                                              \
            const size_t at = panel * (intervals)*next + lane;                                     \
            (terms)[panel * width + lane] = (formula);                                             \
        }

ALWAYS_INLINE void fill_even_terms(const panel_run *run, double *restrict terms,
                                   const double *restrict y, size_t width, size_t spacing) {
    const size_t count = run->count, next = spacing * width;
    const double dx = run->dx;
    if (run->rule == CMILL_RULE_TRAPEZOID) {
        FILL_TERMS(terms, 1, TRAPEZOID_PANEL(y[at], y[at + next], dx))
    } else if (run->rule == CMILL_RULE_SIMPSON38) {
        FILL_TERMS(terms, 3,
                   SIMPSON38_PANEL(y[at], y[at + next], y[at + 2 * next], y[at + 3 * next], dx))
    } else if (run->rule == CMILL_RULE_ROMBERG) {
        const double *weights = run->level_weights;
        const uint64_t first = run->first;
        FILL_TERMS(terms, 1,
                   dx * (0.5 * weights[romberg_level(first + panel)] * y[at] +
                         0.5 * weights[romberg_level(first + panel + 1)] * y[at + next]))
    } else {
        FILL_TERMS(terms, 2, SIMPSON_PANEL(y[at], y[at + next], y[at + 2 * next], dx))
    }
}

ALWAYS_INLINE void fill_uneven_terms(const panel_run *run, double *restrict terms,
                                     const double *restrict y, const double *restrict steps,
                                     size_t width) {
    const size_t count = run->count, next = width;
    if (run->rule == CMILL_RULE_TRAPEZOID) {
        FILL_TERMS(terms, 1, TRAPEZOID_PANEL(y[at], y[at + next], steps[at + next]))
    } else if (run->is_within_twice) { /* No panel needs a centre. */
        FILL_TERMS(terms, 2,
                   UNEVEN_PANEL(y[at], y[at + next], y[at + 2 * next], steps[at + next],
                                steps[at + 2 * next]))
    } else {
        FILL_TERMS(terms, 2,
                   uneven_panel(y[at], y[at + next], y[at + 2 * next], steps[at + next],
                                steps[at + 2 * next]))
    }
}

/* Computes the integral over the first half of each Simpson panel, for running integrals. */
ALWAYS_INLINE void fill_halves(const panel_run *run, double *restrict halves,
                               const double *restrict y, const double *restrict steps,
                               size_t width) {
    const size_t count = run->count, next = width;
    const double dx = run->dx;
    if (steps && run->is_within_twice) {
        FILL_TERMS(halves, 2,
                   UNEVEN_HALF(y[at], y[at + next], y[at + 2 * next], steps[at + next],
                               steps[at + 2 * next]))
    } else if (steps) {
        FILL_TERMS(halves, 2,
                   uneven_half(y[at], y[at + next], y[at + 2 * next], steps[at + next],
                               steps[at + 2 * next]))
    } else {
        FILL_TERMS(halves, 2, SIMPSON_HALF(y[at], y[at + next], y[at + 2 * next], dx))
    }
}

/* Adds each line's finished strip to `high` and starts a new one. Knuth's two-sum gives the
 * rounding error, which is added to `low` unless it is NaN or infinite. */
ALWAYS_INLINE void close_strip(double *restrict high, double *restrict low, double *restrict strip,
                               size_t width) {
    for (size_t lane = 0; lane < width; lane++) {
        const double sum = high[lane] + strip[lane], taken = sum - high[lane];
        const double lost = (high[lane] - (sum - taken)) + (strip[lane] - taken);
        low[lane] += fabs(lost) <= DBL_MAX ? lost : 0;
        high[lane] = sum;
        strip[lane] = 0;
    }
}

/* Adds one panel of each line to its strip, and writes `outputs` rows of running integrals. That is
 * 0 if they are not wanted, 1 for a trapezoid, or 2 for the middle and end of a Simpson panel. */
ALWAYS_INLINE void add_to_strip(const double *restrict high, const double *restrict low,
                                double *restrict strip, const double *restrict terms,
                                const double *restrict halves, double *restrict running,
                                size_t panel, size_t width, size_t outputs) {
    for (size_t lane = 0; lane < width; lane++) {
        const size_t at = panel * width + lane, out = panel * outputs * width + lane;
        const double base = high[lane] + low[lane];
        if (outputs == 2) running[out] = base + (strip[lane] + halves[at]);
        strip[lane] += terms[at];
        if (outputs > 0) running[out + (outputs - 1) * width] = base + strip[lane];
    }
}

ALWAYS_INLINE void add_terms(const panel_run *run, const panel_terms *made, panel_sums sums,
                             size_t width, size_t outputs) {
    const size_t count = run->count;
    double *running = run->running;
    const uint64_t first = run->first;
    const bool is_coarse = run->is_coarse;
    for (size_t panel = 0; panel < count; panel++) {
        if (((first + panel) << is_coarse) % STRIP_PANELS == 0)
            close_strip(sums.high, sums.low, sums.strip, width);
        add_to_strip(sums.high, sums.low, sums.strip, made->whole, made->halves, running, panel,
                     width, outputs);
    }
}

ALWAYS_INLINE void sum_panels_of(const panel_run *run, panel_terms *made, panel_sums sums,
                                 size_t width) {
    if (run->steps)
        fill_uneven_terms(run, made->whole, run->y, run->steps, width);
    else if (run->is_coarse)
        fill_even_terms(run, made->whole, run->y, width, 2);
    else
        fill_even_terms(run, made->whole, run->y, width, 1);

    if (!run->running) {
        add_terms(run, made, sums, width, 0);
    } else if (run->rule == CMILL_RULE_TRAPEZOID) {
        add_terms(run, made, sums, width, 1);
    } else {
        fill_halves(run, made->halves, run->y, run->steps, width);
        add_terms(run, made, sums, width, 2);
    }
}

static void sum_panels(const panel_run *run, panel_terms *made, panel_sums sums) {
    if (run->width > 1) {
        sum_panels_of(run, made, sums, run->width);
        return;
    }
    /* Local copies of a single line's sums can stay in registers. */
    double high = *sums.high, low = *sums.low, strip = *sums.strip;
    sum_panels_of(run, made, (panel_sums){&high, &low, &strip}, 1);
    *sums.high = high;
    *sums.low = low;
    *sums.strip = strip;
}

static void take_steps(double *restrict steps, const double *restrict x, size_t width,
                       size_t count) {
    const double *before = x - width;
    for (size_t i = 0; i < count; i++) steps[i] = x[i] - before[i];
}

static bool steps_are_alike(const double *steps, size_t width, size_t count, bool in_size) {
    const double *before = steps - width;
    /* Counting the failures, instead of returning at the first, lets the compiler vectorise the
     * loops. */
    uint64_t failures = 0;
    if (in_size) {
        for (size_t i = 0; i < count; i++) failures += !ARE_WITHIN_TWICE(before[i], steps[i]);
    } else {
        for (size_t i = 0; i < count; i++) failures += !HAVE_ONE_SIGN(before[i], steps[i]);
    }
    return failures == 0;
}

#endif
