/* The weights, sample counts and error estimates of the integration rules. */
#include "integrate/rules.h"

#include "base/error.h"

#include <inttypes.h>
#include <math.h>

const char *cmill_rule_name(cmill_rule rule) {
    static const char *const names[] = {"simpson", "simpson13", "simpson38", "trapezoid",
                                        "romberg", "left",      "right"};
    return names[rule];
}

cmill_status cmill_rule_check_count(cmill_rule rule, uint64_t count, cmill_error *error) {
    if (count == 0)
        return FAIL_INPUT(error, "there are no samples to integrate; give at least one");
    const char *needs = NULL;
    if (rule == CMILL_RULE_SIMPSON13 && (count < 3 || count % 2 != 1))
        needs = "simpson13 needs an odd number of samples, at least 3";
    if (rule == CMILL_RULE_SIMPSON38 && (count < 4 || count % 3 != 1))
        needs = "simpson38 needs 3k + 1 samples, at least 4";
    if (rule == CMILL_RULE_ROMBERG && __builtin_popcountll(count - 1) != 1)
        needs = "romberg needs 2^k + 1 samples";
    if (!needs) return CMILL_OK;
    return FAIL_INPUT(error, "%s, not %" PRIu64 "; the rule simpson takes any number", needs,
                      count);
}

rule_weights cmill_rule_weights(cmill_rule rule, uint64_t count) {
    static const rule_weights no_width = {.divisor = 1};
    static const rule_weights trapezoid = {
        .divisor = 2, .first = 1, .inner = {2, 2, 2, 2, 2, 2}, .tail_count = 1, .tail = {1}};
    static const rule_weights simpson13 = {
        .divisor = 3, .first = 1, .inner = {2, 4, 2, 4, 2, 4}, .tail_count = 1, .tail = {1}};
    static const rule_weights simpson38 = {
        .divisor = 8, .first = 3, .inner = {6, 9, 9, 6, 9, 9}, .tail_count = 1, .tail = {3}};
    /* For an even count, Simpson's 1/3 rule covers all but the last interval, and the weights (-1,
     * 8, 5) / 12 on the last three samples cover that one. */
    static const rule_weights simpson_even = {.divisor = 12,
                                              .first = 4,
                                              .inner = {8, 16, 8, 16, 8, 16},
                                              .tail_count = 3,
                                              .tail = {15, 12, 5}};
    if (count == 1) return no_width;
    if (count == 2 || rule == CMILL_RULE_TRAPEZOID || rule == CMILL_RULE_ROMBERG) return trapezoid;
    if (rule == CMILL_RULE_SIMPSON38) return simpson38;
    return count % 2 ? simpson13 : simpson_even;
}

uint8_t cmill_rule_weight_at(const rule_weights *weights, uint64_t count, uint64_t position) {
    const uint64_t tail_start = count - weights->tail_count;
    if (position == 0) return weights->first;
    if (position < tail_start) return weights->inner[position % RULE_PERIOD];
    return weights->tail[position - tail_start];
}

bool cmill_rule_has_estimate(cmill_rule rule, uint64_t count) {
    return count > 1 && (count - 1) % (2 * panel_intervals(rule)) == 0;
}

double cmill_rule_estimate(cmill_rule rule, double fine, double coarse) {
    const double difference = fabs(fine - coarse);
    if (rule == CMILL_RULE_ROMBERG) return difference;
    return difference / (rule == CMILL_RULE_TRAPEZOID ? 3 : 15);
}

double cmill_romberg_extrapolate(const double *trapezoids, unsigned level_count, uint64_t count) {
    /* Every weight is positive, so an infinite sum stays infinite. Extrapolating would make it
     * NaN. */
    if (!isfinite(trapezoids[0])) return trapezoids[0];
    const unsigned top = (unsigned)__builtin_ctzll(count - 1);
    double column[64];
    for (unsigned level = 0; level <= top; level++)
        column[level] = trapezoids[min_u64(level, level_count - 1)];
    for (unsigned order = 1; order <= top; order++)
        for (unsigned level = 0; level + order <= top; level++)
            column[level] += (column[level] - column[level + 1]) / (ldexp(1, 2 * (int)order) - 1);
    return column[0];
}
