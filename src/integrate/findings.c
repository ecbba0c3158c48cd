/* Merges the findings of an integration, and turns them into errors, warnings and the caller's
 * cmill_integral. */
#include "integrate/findings.h"

#include "base/error.h"
#include "base/sized.h"

#include <math.h>
#include <stdio.h>

findings cmill_findings_none(void) {
    findings found = {.last_value = NAN, .largest_estimate = NAN};
    for (size_t kind = 0; kind < FINDING_KINDS; kind++) found.first[kind] = NO_POSITION;
    return found;
}

void cmill_findings_merge(findings *all, const findings *some) {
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

cmill_status cmill_findings_check(const findings *found, const integral_plan *plan,
                                  position_namer namer, cmill_error *error) {
    const uint64_t nonfinite = found->first[NONFINITE_X];
    const uint64_t unordered =
        plan->rule == CMILL_RULE_TRAPEZOID ? NO_POSITION : found->first[UNORDERED_X];
    if (unordered < nonfinite)
        return FAIL_ROW(error, unordered,
                        "%s is where x repeats or turns back, which Simpson's rule cannot take; "
                        "sort the samples, or use the rule trapezoid",
                        namer.describe(namer.state, UNORDERED_X, unordered).text);
    if (nonfinite == NO_POSITION) return CMILL_OK;
    return FAIL_ROW(error, nonfinite,
                    "%s has an x that is NaN or infinite; every sample needs a finite one",
                    namer.describe(namer.state, NONFINITE_X, nonfinite).text);
}

void cmill_findings_report(const findings *found, api_call *call, position_namer namer,
                           uint64_t lines, uint64_t count, cmill_integral *integral) {
    static const char *const warnings[FINDING_KINDS] = {
        [NONFINITE_Y] = "is the first that is NaN or infinite",
        [UNORDERED_X] =
            "is the first where x repeats or turns back; steps back count against the rest",
        [NEGATIVE_WEIGHT] = "gets a negative weight from Simpson's rule, since x is very uneven "
                            "there; the rule trapezoid may suit better"};
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (found->first[kind] == NO_POSITION) continue;
        cmill_error warning;
        cmill_error_format(&warning, "%s %s",
                           namer.describe(namer.state, kind, found->first[kind]).text,
                           warnings[kind]);
        cmill_call_warn(call, warning.message);
    }
    if (found->has_nonfinite_value && found->first[NONFINITE_Y] == NO_POSITION)
        cmill_call_warn(
            call, "the samples are finite, but their integral is beyond the range of float64");
    const cmill_integral result = {.value = lines == 1 ? found->last_value : NAN,
                                   .error_estimate = found->largest_estimate,
                                   .samples = count,
                                   .first_nonfinite = (int64_t)found->first[NONFINITE_Y],
                                   .first_negative_weight = (int64_t)found->first[NEGATIVE_WEIGHT],
                                   .first_unordered = (int64_t)found->first[UNORDERED_X]};
    cmill_sized_write(integral, &result, sizeof result);
}
