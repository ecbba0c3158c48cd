/* What is decided about an integral before its first sample, and what is noticed along the way. */
#ifndef CMILL_INTEGRATE_PLAN_H
#define CMILL_INTEGRATE_PLAN_H

#include "call/call.h"
#include "format/npy.h"
#include "integrate/weighted_sum.h"

/* So few lines can each afford the sums of weighted_sum.h. The choice rests on the shape alone, so
 * that the order of storage changes no bit. */
enum { MAX_BLOCK_LINES = 128 };

typedef struct {
    const integrate_kernel *kernel;
    cmill_rule rule;
    double dx; /* 0 if there is an x */
    bool has_running;
    bool by_blocks; /* otherwise by panels (sweep.h) */

    /* For panels. */
    bool needs_coarse;                       /* the rule at twice the step */
    double level_weights[2][ROMBERG_LEVELS]; /* Romberg's, at the step and at twice the step */
} integral_plan;

cmill_status cmill_plan_check_job(const cmill_integral_job *job, bool has_x, bool has_running,
                                  cmill_error *error);

/* Checks the job too. `count`, the samples in a line, may be UNKNOWN_COUNT. */
cmill_status cmill_plan_make(integral_plan *plan, const cmill_context *context,
                             const cmill_integral_job *job, bool has_x, bool has_running,
                             uint64_t lines, uint64_t count, cmill_error *error);

/* Turns a negative axis into its place. */
cmill_status cmill_plan_find_axis(int32_t axis, size_t dimensions, size_t *place,
                                  cmill_error *error);

/* Fails unless x is 1-D and as long as the axis, or shaped like y. Any count may be unknown. */
cmill_status cmill_plan_check_x_shape(const uint64_t *x_shape, size_t x_dimensions,
                                      const uint64_t *shape, size_t dimensions, size_t axis,
                                      cmill_error *error);

typedef struct {
    char text[160];
} shape_text;

/* Formats a shape or an index for a message, as in "3, 4". An unknown length is written as "n". */
shape_text cmill_format_shape(const uint64_t *numbers, size_t count);

/* The running integrals that are known after so many samples. */
static inline uint64_t settled_rows(const integral_plan *plan, uint64_t rows) {
    return rows - (plan->rule == CMILL_RULE_SIMPSON && rows % 2 == 0 && rows > 0);
}

#endif
