/* Integrates a line one interval at a time. This method handles what the faster ones cannot: the
 * left and right rules, missing samples, gaps, limits and a baseline. plan.h defines the terms.
 *
 * An interval joins two neighbouring samples that are not missing. The intervals that are not left
 * out form "stretches", and the rule is applied to each stretch as if it were a whole line. That
 * gives a curve, of which the part between the limits is integrated. All x here are as
 * coordinates.h gives them. */
#ifndef CMILL_INTEGRATE_INTERVALS_H
#define CMILL_INTEGRATE_INTERVALS_H

#include "integrate/piece.h"

typedef struct {
    double x, y;
    uint64_t row;
    double weight; /* under Simpson's rule, so far */
    bool is_used;  /* it helps to shape the curve between the limits */
} curve_point;

typedef struct {
    double sum, error;
} compensated_sum;

/* The integrals of y, of 1, and of the distance from the baseline's start, over what has been kept
 * so far. From these the area above any straight line follows. */
typedef struct {
    double area, length, moment;
} interval_totals;

/* The straight line between the two ends of the curve. A zeroed struct subtracts nothing. */
typedef struct {
    double x, y, slope;
} straight_line;

typedef struct {
    uint64_t origin; /* for read_chunk */
    double offset;   /* the same as a number */
    double from, to; /* the limits, or NaN */
    double first_x, last_x, direction;
    double x_rounding; /* as in sample_chunk */

    /* `held` points begin the next panel. `before` precedes them in the stretch. */
    curve_point before, points[2];
    uint8_t held;
    bool has_before, has_start;
    curve_point start, end; /* of the curve that has been integrated */

    compensated_sum area, length, moment, omitted;
    double trapezoid, magnitude; /* as in comparison.h */
    straight_line baseline;      /* known once the line has been finished */
} interval_line;

/* Takes the totals at `rows` rows of a line, from `first_row` on. Each row is given once, in order.
 * A row whose sample is missing has the totals of the row before it. */
typedef struct {
    void (*put)(void *state, size_t line, uint64_t first_row, uint64_t rows,
                interval_totals totals);
    void *state;
} running_sink;

/* Adds one line of a piece. The first row resets everything but the baseline. Running integrals go
 * to `sink`, or if that is NULL to the piece's `running`, which must then be whole in memory. */
void cmill_intervals_feed(interval_line *own, const integral_plan *plan, const line_piece *piece,
                          size_t line, const running_sink *sink, findings *found);

/* Stores the result of one line of `end`, which is a piece with no rows that starts just after the
 * last row. Only the line's baseline changes, so more rows may follow. */
void cmill_intervals_finish(interval_line *own, const integral_plan *plan, const line_piece *end,
                            size_t line, const running_sink *sink, line_results results,
                            findings *found);

/* Returns the integral that these totals stand for, in the job's own units. */
static inline double integral_of(const integral_plan *plan, interval_totals totals,
                                 straight_line baseline) {
    /* Adding 0 turns the -0 of a negative step into 0. */
    return (totals.area - (baseline.y * totals.length + baseline.slope * totals.moment)) *
               x_scale(plan) +
           0.0;
}

/* Tells whether two x differ by no more than reading and scaling them can have rounded. */
static inline bool is_same_x(double a, double b) {
    return fabs(a - b) <= 0x1p-51 * fabs(b);
}

/* Tells whether `a` comes after `b` in the given direction, by more than rounding. It is false if
 * either is NaN. */
static inline bool is_after(double a, double b, double direction) {
    return direction * (a - b) > 0 && !is_same_x(a, b);
}

/* Tells whether the interval between two samples that are not missing is left out. `skips_rows`
 * says that missing samples lie between them. */
static inline bool is_left_out(const integral_plan *plan, double from, double to, double x_rounding,
                               bool skips_rows) {
    if (skips_rows && plan->missing == CMILL_MISSING_OMIT) return true;
    if (plan->max_gap == 0) return false;
    /* The step from 0.2 to 0.3 must not count as longer than 0.1. */
    const double limit = plan->max_gap / fabs(x_scale(plan));
    return fabs(to - from) > limit + x_rounding * (fabs(from) + fabs(to)) + 0x1p-52 * limit;
}

#endif
