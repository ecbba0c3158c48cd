/* Validates an integration job and the shapes of its arrays, and chooses the method of summing. */
#include "integrate/plan.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Computes the weight that Romberg's rule gives to a sample of each level. The extrapolation is
 * linear, so that weight is the result for a single sample of 1 at that level. */
static void find_level_weights(double weights[ROMBERG_LEVELS], uint64_t count) {
    for (unsigned level = 0; level < ROMBERG_LEVELS; level++) {
        double trapezoids[ROMBERG_LEVELS + 1] = {0};
        for (unsigned i = 0; i <= level; i++) trapezoids[i] = ldexp(1, (int)i);
        weights[level] = cmill_romberg_extrapolate(trapezoids, ROMBERG_LEVELS + 1, count);
    }
}

cmill_status cmill_plan_check_job(const cmill_integral_job *job, bool has_x, bool has_running,
                                  cmill_error *error) {
    const cmill_rule rule = job->rule;
    if (rule < CMILL_RULE_SIMPSON || rule > CMILL_RULE_RIGHT)
        return FAIL_INPUT(error, "rule %" PRId32 " is unknown; give a CMILL_RULE_ value", rule);
    if (has_x && job->dx != 0)
        return FAIL_INPUT(error, "both x and the step dx are given; give one of them");
    if (!has_x && (!isfinite(job->dx) || job->dx == 0))
        return FAIL_INPUT(error, "the step dx is %g; give a finite step that is not zero", job->dx);
    if (has_x && (rule == CMILL_RULE_SIMPSON38 || rule == CMILL_RULE_ROMBERG))
        return FAIL_INPUT(error, "%s needs evenly spaced samples; give their step, not x",
                          rule == CMILL_RULE_ROMBERG ? "romberg" : "simpson38");
    if (has_running && !takes_any_count(rule))
        return FAIL_INPUT(error, "only the rules simpson and trapezoid give running integrals, "
                                 "besides left and right");
    if (job->missing < CMILL_MISSING_NONE || job->missing > CMILL_MISSING_OMIT)
        return FAIL_INPUT(error, "missing is %" PRId32 "; give a CMILL_MISSING_ value",
                          job->missing);
    if (job->baseline != CMILL_BASELINE_NONE && job->baseline != CMILL_BASELINE_LINEAR)
        return FAIL_INPUT(error, "baseline is %" PRId32 "; give a CMILL_BASELINE_ value",
                          job->baseline);
    if (job->flags & ~(uint64_t)CMILL_INTEGRAL_WARN_OF_GAP)
        return FAIL_INPUT(error,
                          "a flag of the job is unknown; give CMILL_INTEGRAL_WARN_OF_GAP or 0");
    if (!(job->max_gap >= 0))
        return FAIL_INPUT(error, "the longest gap is %g; give one above 0", job->max_gap);
    if ((job->from_x && !isfinite(*job->from_x)) || (job->to_x && !isfinite(*job->to_x)))
        return FAIL_INPUT(error, "a limit is NaN or infinite; give a finite one, or none");
    return CMILL_OK;
}

cmill_status cmill_plan_use_intervals(integral_plan *plan, const char *need, cmill_error *error) {
    if (!takes_any_count(plan->rule))
        return FAIL_INPUT(error,
                          "the rule %s does not allow %s; use simpson, trapezoid, left or right",
                          cmill_rule_name(plan->rule), need);
    plan->by_intervals = true;
    plan->by_blocks = plan->compares = false;
    return CMILL_OK;
}

cmill_status cmill_plan_make(integral_plan *plan, const cmill_context *context,
                             const cmill_integral_job *job, bool has_x, bool has_running,
                             uint64_t lines, uint64_t count, cmill_error *error) {
    TRY(cmill_plan_check_job(job, has_x, has_running, error));
    const bool is_known = count != UNKNOWN_COUNT;
    if (is_known) TRY(cmill_rule_check_count(job->rule, count, error));
    *plan = (integral_plan){.kernel = pick_kernel(cmill_integrate_builds, context->features),
                            .rule = job->rule,
                            .dx = job->dx,
                            .has_running = has_running,
                            .by_blocks = !has_x && !has_running && lines <= MAX_BLOCK_LINES,
                            .compares = has_x && !takes_any_order(job->rule),
                            .warns_of_gap = has_x && (job->flags & CMILL_INTEGRAL_WARN_OF_GAP),
                            .missing = job->missing,
                            .has_baseline = job->baseline != CMILL_BASELINE_NONE,
                            .max_gap = job->max_gap,
                            .from_rest = NAN,
                            .to_rest = NAN,
                            .from = job->from_x ? *job->from_x : NAN,
                            .to = job->to_x ? *job->to_x : NAN,
                            .needs_coarse =
                                !has_x && (!is_known || cmill_rule_has_estimate(job->rule, count))};
    if (job->rule >= CMILL_RULE_LEFT || job->missing || job->baseline || job->max_gap != 0 ||
        has_limits(plan))
        return cmill_plan_use_intervals(plan, "gaps, limits or a baseline", error);
    if (plan->by_blocks || job->rule != CMILL_RULE_ROMBERG) return CMILL_OK;
    if (!is_known)
        return FAIL_INPUT(error, "romberg takes at most %d lines whose length is not known ahead",
                          MAX_BLOCK_LINES);
    find_level_weights(plan->level_weights[0], count);
    if (plan->needs_coarse) find_level_weights(plan->level_weights[1], count / 2 + 1);
    return CMILL_OK;
}

cmill_status cmill_plan_find_axis(int32_t axis, size_t dimensions, size_t *place,
                                  cmill_error *error) {
    const int64_t count = (int64_t)dimensions;
    if (dimensions == 0)
        return FAIL_INPUT(error, "the array is a single number, with no axis to integrate along");
    if (axis < -count || axis >= count)
        return FAIL_INPUT(error,
                          "there is no axis %" PRId32 "; give one from %" PRId64 " to %" PRId64,
                          axis, -count, count - 1);
    *place = (size_t)(axis < 0 ? axis + count : axis);
    return CMILL_OK;
}

shape_text cmill_format_shape(const uint64_t *numbers, size_t count) {
    shape_text list = {0};
    size_t used = 0;
    for (size_t i = 0; i < count && used < sizeof list.text; i++) {
        char *end = list.text + used;
        const size_t room = sizeof list.text - used;
        const char *separator = i ? ", " : "";
        if (numbers[i] == UNKNOWN_COUNT)
            used += (size_t)snprintf(end, room, "%sn", separator);
        else
            used += (size_t)snprintf(end, room, "%s%" PRIu64, separator, numbers[i]);
    }
    return list;
}

static bool may_be_equal(uint64_t a, uint64_t b) {
    return a == b || a == UNKNOWN_COUNT || b == UNKNOWN_COUNT;
}

static bool shapes_may_be_equal(const uint64_t *a, const uint64_t *b, size_t dimensions) {
    for (size_t i = 0; i < dimensions; i++)
        if (!may_be_equal(a[i], b[i])) return false;
    return true;
}

cmill_status cmill_plan_check_x_shape(const uint64_t *x_shape, size_t x_dimensions,
                                      const uint64_t *shape, size_t dimensions, size_t axis,
                                      cmill_error *error) {
    const bool is_alike =
        x_dimensions == dimensions && shapes_may_be_equal(x_shape, shape, dimensions);
    if (is_alike || (x_dimensions == 1 && may_be_equal(x_shape[0], shape[axis]))) return CMILL_OK;
    return FAIL_INPUT(
        error,
        "x has the shape (%s) and y (%s); give an x shaped like y, or 1-D and as long "
        "as axis %zu",
        cmill_format_shape(x_shape, x_dimensions).text, cmill_format_shape(shape, dimensions).text,
        axis);
}
