/* The integration rules: how many samples each one accepts, its weights for evenly spaced samples,
 * and its error estimate. */
#ifndef CMILL_INTEGRATE_RULES_H
#define CMILL_INTEGRATE_RULES_H

#include "checkmill/integrate.h"

/* Away from the ends, the weights of every rule but Romberg's repeat after this many samples. */
enum { RULE_PERIOD = 6 };

/* A rule's weights, as small integers. The integral is dx / divisor times the weighted sum of the
 * samples. */
typedef struct {
    uint8_t divisor;
    uint8_t first;               /* the weight of the first sample */
    uint8_t inner[RULE_PERIOD];  /* by position modulo the period */
    uint8_t tail_count, tail[3]; /* the weights of the last `tail_count` samples */
} rule_weights;

/* Returns the name by which the command knows a rule, which must be valid. */
const char *cmill_rule_name(cmill_rule rule);

/* Tells whether a rule takes any count of samples. Only those give running integrals. */
static inline bool takes_any_count(cmill_rule rule) {
    return rule == CMILL_RULE_SIMPSON || rule == CMILL_RULE_TRAPEZOID || rule >= CMILL_RULE_LEFT;
}

/* Tells whether a rule takes an x that repeats or turns back. */
static inline bool takes_any_order(cmill_rule rule) {
    return rule == CMILL_RULE_TRAPEZOID || rule >= CMILL_RULE_LEFT;
}

/* Fails unless the rule accepts `count` samples. */
cmill_status cmill_rule_check_count(cmill_rule rule, uint64_t count, cmill_error *error);

/* Returns a rule's weights for `count` samples, which it must accept. For Romberg's rule, it
 * returns those of the trapezoid rule, from which Romberg's is extrapolated. */
rule_weights cmill_rule_weights(cmill_rule rule, uint64_t count);

/* Returns the weight of the sample at `position` among `count`. */
uint8_t cmill_rule_weight_at(const rule_weights *weights, uint64_t count, uint64_t position);

/* Returns the number of intervals between samples that one panel of a rule covers. */
static inline size_t panel_intervals(cmill_rule rule) {
    if (rule == CMILL_RULE_SIMPSON38) return 3;
    return rule == CMILL_RULE_SIMPSON || rule == CMILL_RULE_SIMPSON13 ? 2 : 1;
}

/* Returns whether an error estimate is possible. It is if taking every other sample covers the same
 * range, in a whole number of the rule's panels. */
bool cmill_rule_has_estimate(cmill_rule rule, uint64_t count);

/* Returns Richardson's error estimate, from the integrals at the step and at twice the step. */
double cmill_rule_estimate(cmill_rule rule, double fine, double coarse);

/* A sample's level is the number of times that its position can be halved. Romberg's rule gives the
 * same weight to all samples of one level. From the last of these levels up, the weights agree to
 * within 2^-100, so those levels are treated as one. */
enum { ROMBERG_LEVELS = 12 };

static inline unsigned romberg_level(uint64_t position) {
    return (unsigned)__builtin_ctzll(position | 1U << (ROMBERG_LEVELS - 1));
}

/* Returns Romberg's integral of `count` samples. trapezoids[level] is the trapezoid rule's result
 * on every 2^level-th sample. Levels from `level_count` up use the last entry. */
double cmill_romberg_extrapolate(const double *trapezoids, unsigned level_count, uint64_t count);

#endif
