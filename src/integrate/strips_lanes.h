/* The fast kernel for summing the panels of one long line. The additions within a strip depend on
 * each other, so each vector lane takes a different strip. Steps, checks, terms and sums are all
 * computed in one pass, which keeps up with memory. The results have the same bits as those of
 * panels_lanes.h. */
#ifndef CMILL_INTEGRATE_STRIPS_LANES_H
#define CMILL_INTEGRATE_STRIPS_LANES_H

#include "integrate/panels_lanes.h"
#include "simd/lanes.h"

/* How far ahead to prefetch. On Zen 3, half this distance or twice it is up to 7% slower. */
enum { PREFETCH_BYTES = 4096 };

/* The options that select a version of the loop. They are compile-time constants wherever it is
 * inlined. */
typedef struct {
    ptrdiff_t intervals; /* in one panel: 1 or 2 */
    bool has_x, has_running;
} strip_form;

ALWAYS_INLINE ptrdiff_t strip_rows(strip_form form) {
    return STRIP_PANELS * form.intervals;
}

/* Loads the two rows after `row` from each of LANES64 strips, with one strip in each lane. */
ALWAYS_INLINE void load_rows(f64v rows[2], const double *first, ptrdiff_t row, strip_form form) {
    f64v_load_columns(rows, first + row + 1, (size_t)strip_rows(form));
}

/* For each lane, the last x and the last step, and whether all steps so far have passed each
 * check. */
typedef struct {
    f64v x, step;
    i64v ordered, within_twice;
} lane_steps;

/* Sets `a` and `b` to the steps that lead to the two rows after `row`, and updates `steps`. */
ALWAYS_INLINE void step_on(lane_steps *steps, f64v *a, f64v *b, const double *x, ptrdiff_t row,
                           strip_form form) {
    f64v x_values[2];
    load_rows(x_values, x, row, form);
    *a = x_values[0] - steps->x;
    *b = x_values[1] - x_values[0];
    steps->ordered &= HAVE_ONE_SIGN(steps->step, *a) & HAVE_ONE_SIGN(*a, *b);
    if (form.intervals == 2) steps->within_twice &= ARE_WITHIN_TWICE(*a, *b);
    steps->x = x_values[1];
    steps->step = *b;
}

ALWAYS_INLINE bool all_lanes(i64v truth) {
    return u32v_at_most((u32v)truth, (u32v){0}) == 0;
}

typedef struct {
    f64v fine, coarse;
} lane_sums;

/* Sums LANES64 strips from row `start` on, one in each lane. If running integrals are wanted,
 * `partial` gets each strip's sum up to each of its rows. */
ALWAYS_INLINE lane_sums sum_lanes(const panel_run *run, ptrdiff_t start, f64v *partial,
                                  lane_steps *steps, strip_form form) {
    const double *y = run->y + start, *x = form.has_x ? run->x + start : y, dx = run->dx;
    f64v sum = {0}, coarse = {0}, a = f64v_splat(dx), b = a, next[2];
    if (form.has_x) {
        load_rows(next, x, -3, form);
        steps->x = next[0];
        steps->step = next[1] - next[0];
        step_on(steps, &a, &b, x, -2, form);
    }
    f64v_load_columns(next, y, (size_t)strip_rows(form));
    f64v u = next[0], earlier = u;
    for (ptrdiff_t row = 0; row < STRIP_PANELS * form.intervals; row += 2) {
        const size_t ahead = PREFETCH_BYTES + (size_t)row * sizeof(f64v);
        for (size_t i = 0; i < 2 * sizeof(f64v); i += CACHE_LINE) {
            prefetch_to_l1(y, ahead + i);
            if (form.has_x) prefetch_to_l1(x, ahead + i);
            if (form.has_running) prefetch_to_l1(run->running + start, ahead + i);
        }
        load_rows(next, y, row, form);
        if (form.has_x) step_on(steps, &a, &b, x, row, form);
        const f64v v = next[0], w = next[1];
        f64v middle;
        if (form.intervals == 1) {
            middle = sum + TRAPEZOID_PANEL(u, v, a);
            sum = middle + TRAPEZOID_PANEL(v, w, b);
        } else if (form.has_x && all_lanes(ARE_WITHIN_TWICE(a, b))) {
            /* No lane needs a centre, so these cheaper formulas give the same bits. */
            middle = sum + UNEVEN_HALF(u, v, w, a, b);
            sum += UNEVEN_PANEL(u, v, w, a, b);
        } else if (form.has_x) {
            const f64v c = (f64v)((i64v)v & NEEDS_CENTRE(v, a, b));
            middle = sum + CENTRED_HALF(u, v, w, c, a, b);
            sum += CENTRED_PANEL(u, v, w, c, a, b);
        } else {
            middle = sum + SIMPSON_HALF(u, v, w, dx);
            sum += SIMPSON_PANEL(u, v, w, dx);
        }
        if (form.has_running) {
            partial[row] = middle;
            partial[row + 1] = sum;
        }
        if (!form.has_x && form.intervals == 1) coarse += TRAPEZOID_PANEL(u, w, 2 * dx);
        if (!form.has_x && form.intervals == 2 && row % 4)
            coarse += SIMPSON_PANEL(earlier, u, w, 2 * dx);
        earlier = u;
        u = w;
    }
    return (lane_sums){sum, coarse};
}

/* Adds the strips' sums to the line's, in order. Returns the line's integral at the start of each
 * strip. */
ALWAYS_INLINE f64v add_strips(panel_sums sums, f64v strips) {
    double high = *sums.high, low = *sums.low, strip = *sums.strip;
    f64v bases = {0};
    UNROLL
    for (size_t lane = 0; lane < LANES64; lane++) {
        close_strip(&high, &low, &strip, 1);
        bases[lane] = high + low;
        strip = strips[lane];
    }
    *sums.high = high;
    *sums.low = low;
    *sums.strip = strip;
    return bases;
}

ALWAYS_INLINE strips_done sum_strips_as(const panel_run *given, const panel_sums sums[2],
                                        strip_form form) {
    /* The compiler knows that no store can change a local copy, so it need not reload it. */
    const panel_run run = *given;
    const size_t groups = run.count / (STRIP_PANELS * LANES64);
    lane_steps steps = {.ordered = ~(i64v){0}, .within_twice = ~(i64v){0}};
    for (size_t group = 0; group < groups; group++) {
        const ptrdiff_t start = (ptrdiff_t)(group * LANES64) * strip_rows(form);
        f64v partial[2 * STRIP_PANELS];
        const lane_sums strips = sum_lanes(&run, start, partial, &steps, form);
        const f64v bases = add_strips(sums[0], strips.fine);
        if (!form.has_x) add_strips(sums[1], strips.coarse);
        if (!form.has_running) continue;
        for (ptrdiff_t row = 0; row < strip_rows(form); row += 2)
            f64v_store_columns(run.running + start + row, (size_t)strip_rows(form),
                               bases + partial[row], bases + partial[row + 1]);
    }
    strips_done done = {groups * STRIP_PANELS * LANES64, true, true};
    for (size_t lane = 0; lane < LANES64; lane++) {
        done.is_ordered &= steps.ordered[lane] != 0;
        done.is_within_twice &= steps.within_twice[lane] != 0;
    }
    return done;
}

ALWAYS_INLINE strips_done sum_strips_of(const panel_run *run, const panel_sums sums[2],
                                        ptrdiff_t intervals) {
    if (run->x)
        return run->running ? sum_strips_as(run, sums, (strip_form){intervals, true, true})
                            : sum_strips_as(run, sums, (strip_form){intervals, true, false});
    return run->running ? sum_strips_as(run, sums, (strip_form){intervals, false, true})
                        : sum_strips_as(run, sums, (strip_form){intervals, false, false});
}

static strips_done sum_strips(const panel_run *run, const panel_sums sums[2]) {
    return run->rule == CMILL_RULE_TRAPEZOID ? sum_strips_of(run, sums, 1)
                                             : sum_strips_of(run, sums, 2);
}

#endif
