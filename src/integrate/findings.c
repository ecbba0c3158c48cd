/* Merges the findings of an integration, and turns them into errors, warnings and the caller's
 * cmill_integral. */
#include "integrate/findings.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>

findings cmill_findings_none(void) {
    findings found = {.last_value = NAN, .largest_estimate = NAN, .comparison.difference = -1};
    for (size_t kind = 0; kind < FINDING_KINDS; kind++) found.first[kind] = NO_POSITION;
    return found;
}

void cmill_findings_merge(findings *all, const findings *some) {
    if (some->first[BAD_LIMIT] < all->first[BAD_LIMIT]) all->bad_limit = some->bad_limit;
    if (some->comparison.difference > all->comparison.difference)
        all->comparison = some->comparison;
    all->most_omitted = fmax(all->most_omitted, some->most_omitted);
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        note_finding(all, kind, some->first[kind]);
    all->last_value = some->last_value;
    all->largest_estimate = fmax(all->largest_estimate, some->largest_estimate);
    all->has_nonfinite_value |= some->has_nonfinite_value;
}

position_text cmill_describe_array_position(const char *name, const uint64_t *shape,
                                            size_t dimensions, bool fortran_order,
                                            uint64_t position) {
    uint64_t indices[CMILL_MAX_DIMENSIONS];
    for (size_t i = 0; i < dimensions; i++) {
        const size_t fastest = fortran_order ? i : dimensions - 1 - i;
        indices[fastest] = position % shape[fastest];
        position /= shape[fastest];
    }
    position_text place;
    snprintf(place.text, sizeof place.text, "%.300s%ssample %s%s%s (counting from 0)", name,
             *name ? ": " : "", dimensions > 1 ? "[" : "",
             cmill_format_shape(indices, dimensions).text, dimensions > 1 ? "]" : "");
    return place;
}

static cmill_status fail_limit(limit_fault fault, cmill_error *error) {
    if (isnan(fault.limit))
        return FAIL_INPUT(error,
                          "the limits are against the order of the data, whose x runs from %.15g "
                          "to %.15g; swap --from and --to",
                          fault.first_x, fault.last_x);
    return FAIL_INPUT(error,
                      "the limit %.15g is outside the data, whose x runs from %.15g to %.15g; give "
                      "--from and --to within that",
                      fault.limit, fault.first_x, fault.last_x);
}

cmill_status cmill_findings_check(const findings *found, const integral_plan *plan,
                                  position_namer namer, cmill_error *error) {
    const uint64_t nonfinite = found->first[NONFINITE_X];
    const uint64_t unordered =
        takes_any_order(plan->rule) ? NO_POSITION : found->first[UNORDERED_X];
    if (unordered < nonfinite)
        return FAIL_ROW(error, unordered,
                        "%s is where x repeats or turns back, which Simpson's rule cannot take; "
                        "sort the samples, or use the rule trapezoid",
                        namer.describe(namer.state, UNORDERED_X, unordered).text);
    if (nonfinite != NO_POSITION)
        return FAIL_ROW(error, nonfinite,
                        "%s has an x that is NaN or infinite; every sample needs a finite one",
                        namer.describe(namer.state, NONFINITE_X, nonfinite).text);
    const uint64_t turning = found->first[TURNING_X];
    if (turning != NO_POSITION && (has_limits(plan) || plan->has_baseline))
        return FAIL_ROW(error, turning,
                        "%s is where x turns back, so limits and a baseline have no one meaning; "
                        "sort the samples, or choose the rows of one sweep",
                        namer.describe(namer.state, TURNING_X, turning).text);
    return found->first[BAD_LIMIT] == NO_POSITION ? CMILL_OK : fail_limit(found->bad_limit, error);
}

#define NEGATIVE_WEIGHT_TEXT                                                                       \
    "gets a negative weight from Simpson's rule, since x is very uneven there"
#define BOTH_VALUES "; Simpson's rule gives %.10g and the trapezoid rule %.10g"

cmill_status cmill_findings_check_value(const findings *found, position_namer namer,
                                        cmill_error *error) {
    const uint64_t position = found->first[NEGATIVE_WEIGHT];
    if (position == NO_POSITION || found->comparison.difference <= 0.5) return CMILL_OK;
    return FAIL_ROW(error, position,
                    "%s " NEGATIVE_WEIGHT_TEXT BOTH_VALUES
                    ", so choose one with --rule trapezoid or --rule simpson",
                    namer.describe(namer.state, NEGATIVE_WEIGHT, position).text,
                    found->comparison.simpson, found->comparison.trapezoid);
}

cmill_integral cmill_findings_report(const findings *found, api_call *call, position_namer namer,
                                     uint64_t lines, uint64_t count) {
    static const char *const warnings[FINDING_KINDS] = {
        [NONFINITE_Y] = "is the first that is NaN or infinite",
        [UNORDERED_X] =
            "is the first where x repeats or turns back; steps back count against the rest",
        [NEGATIVE_WEIGHT] = NEGATIVE_WEIGHT_TEXT,
        [NOTHING_LEFT] = "ends a column of which every interval is left out, so its integral is 0"};
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (found->first[kind] == NO_POSITION || !warnings[kind]) continue;
        cmill_error warning;
        cmill_error_format(&warning, "%s %s",
                           namer.describe(namer.state, kind, found->first[kind]).text,
                           warnings[kind]);
        if (kind == NEGATIVE_WEIGHT && found->comparison.difference >= 0)
            cmill_error_format(&warning, "%s" BOTH_VALUES ", which may suit better",
                               warning.message, found->comparison.simpson,
                               found->comparison.trapezoid);
        cmill_call_warn(call, warning.message);
    }
    if (found->has_nonfinite_value && found->first[NONFINITE_Y] == NO_POSITION)
        cmill_call_warn(
            call, "the samples are finite, but their integral is beyond the range of float64");
    return (cmill_integral){.value = lines == 1 ? found->last_value : NAN,
                            .error_estimate = found->largest_estimate,
                            .samples = count,
                            .first_nonfinite = (int64_t)found->first[NONFINITE_Y],
                            .first_negative_weight = (int64_t)found->first[NEGATIVE_WEIGHT],
                            .first_unordered = (int64_t)found->first[UNORDERED_X],
                            .omitted = found->most_omitted,
                            .first_x = NAN,
                            .last_x = NAN};
}
