/* Validates an integration job, and decides how it will be computed before any sample is read.
 *
 * The files in this folder share these terms:
 *
 *   line      One 1-D slice of the array along the axis of integration. Each line has an integral
 *             of its own. A line of a text file is always called a "text line".
 *   row       The samples of all lines at one index along that axis.
 *   position  The index of a sample among all samples, in C order or in the order of their file.
 *             Within the code for a single line, it is the index along that line.
 *   step      The distance in x between two neighbouring samples.
 *   panel     The few neighbouring samples that one application of a rule covers: two for the
 *             trapezoid rule, and three for Simpson's.
 *   coarse    The same rule applied to every other sample, at twice the step. Its difference from
 *             the fine result gives the error estimate.
 *
 * There are three methods. A job with gaps, limits or the like is summed by intervals
 * (intervals.h). Of the others, a few evenly spaced lines are summed by blocks (weighted_sum.h),
 * and all else by panels (sweep.h). */
#ifndef CMILL_INTEGRATE_PLAN_H
#define CMILL_INTEGRATE_PLAN_H

#include "call/call.h"
#include "format/npy.h"
#include "integrate/weighted_sum.h"

#include <math.h>

/* The most lines that are summed by blocks, since each one needs the large sums of weighted_sum.h.
 * The choice of method depends only on the job's shape, so the order in which samples are stored
 * cannot change any bit of the result. */
enum { MAX_BLOCK_LINES = 128 };

typedef struct {
    const integrate_kernel *kernel;
    cmill_rule rule;
    double dx; /* 0 if there is an x */
    bool has_running;
    bool by_blocks, by_intervals; /* with neither, by panels */
    bool compares;                /* whether to sum by the trapezoid rule too (comparison.h) */
    bool warns_of_gap;            /* whether an x in memory is searched for one (gaps.h) */

    /* These are used only when summing by intervals. */
    cmill_missing missing;
    bool has_baseline;
    double max_gap;
    double from, to; /* NaN if there is no such limit */
    /* For a limit that was written as a whole number, this is what float64 has dropped from it.
     * Otherwise it is NaN. */
    double from_rest, to_rest;
    double x_origin; /* what the reader of a file has subtracted from x, and from the limits */

    /* These are used only when summing by panels. */
    bool needs_coarse;                       /* whether to keep coarse sums too */
    double level_weights[2][ROMBERG_LEVELS]; /* the fine and coarse weights for Romberg */
} integral_plan;

static inline bool has_limits(const integral_plan *plan) {
    return !isnan(plan->from) || !isnan(plan->to);
}

/* Returns what the x of coordinates.h must be multiplied by. */
static inline double x_scale(const integral_plan *plan) {
    return plan->dx != 0 ? plan->dx : 1;
}

/* Makes a plan sum by intervals, for the sake of `need`, which names an option for the message. It
 * fails if the rule does not allow that. */
cmill_status cmill_plan_use_intervals(integral_plan *plan, const char *need, cmill_error *error);

/* Fails if the job's rule is unknown, or does not suit its step, its x or a running integral. */
cmill_status cmill_plan_check_job(const cmill_integral_job *job, bool has_x, bool has_running,
                                  cmill_error *error);

/* Validates the job and makes its plan. `count` is the number of samples in each line, and may be
 * UNKNOWN_COUNT. */
cmill_status cmill_plan_make(integral_plan *plan, const cmill_context *context,
                             const cmill_integral_job *job, bool has_x, bool has_running,
                             uint64_t lines, uint64_t count, cmill_error *error);

/* Validates an axis, which counts from the end if it is negative, and gives its index in
 * `place`. */
cmill_status cmill_plan_find_axis(int32_t axis, size_t dimensions, size_t *place,
                                  cmill_error *error);

/* Fails unless x has the shape of y, or is 1-D and as long as the axis. Any length may be
 * UNKNOWN_COUNT. */
cmill_status cmill_plan_check_x_shape(const uint64_t *x_shape, size_t x_dimensions,
                                      const uint64_t *shape, size_t dimensions, size_t axis,
                                      cmill_error *error);

typedef struct {
    char text[160];
} shape_text;

/* Formats a shape or an index for a message, as in "3, 4". An unknown length is written as "n". */
shape_text cmill_format_shape(const uint64_t *numbers, size_t count);

/* Returns how many rows of running integrals are final after `rows` rows of samples. Under
 * Simpson's rule, a row in the middle of a panel has to wait for the row that ends the panel. */
static inline uint64_t finished_rows(const integral_plan *plan, uint64_t rows) {
    const bool last_must_wait = plan->rule == CMILL_RULE_SIMPSON && rows % 2 == 0 && rows > 0;
    return last_must_wait ? rows - 1 : rows;
}

#endif
