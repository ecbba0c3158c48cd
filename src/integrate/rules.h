/* The counts that each rule takes, and its weights for an even step. */
#ifndef CMILL_INTEGRATE_RULES_H
#define CMILL_INTEGRATE_RULES_H

#include "checkmill/integrate.h"

/* Away from the ends, the weights of every rule but Romberg's repeat after this many samples. */
enum { RULE_PERIOD = 6 };

/* The integral is dx / divisor times the weighted sum. */
typedef struct {
    uint8_t divisor;
    uint8_t first;
    uint8_t inner[RULE_PERIOD]; /* by position modulo the period */
    uint8_t tail_count, tail[3];
} rule_weights;

cmill_status cmill_rule_check_count(cmill_rule rule, uint64_t count, cmill_error *error);

/* The count suits the rule. Romberg's gives the trapezoid rule, of which it is made. */
rule_weights cmill_rule_weights(cmill_rule rule, uint64_t count);

uint8_t cmill_rule_weight_at(const rule_weights *weights, uint64_t count, uint64_t position);

/* Whether every other sample spans the same range, in whole panels of the rule. */
bool cmill_rule_has_estimate(cmill_rule rule, uint64_t count);

/* Richardson's, from the integrals at the step and at twice the step. */
double cmill_rule_estimate(cmill_rule rule, double fine, double coarse);

/* A sample's level is how often its position can be halved. Romberg's rule weighs all from the last
 * of these levels up alike, to within 2^-100. */
enum { ROMBERG_LEVELS = 12 };

static inline unsigned romberg_level(uint64_t position) {
    return (unsigned)__builtin_ctzll(position | 1U << (ROMBERG_LEVELS - 1));
}

/* The integral of `count` samples, from the trapezoid rule on every 2^level-th of them. Levels that
 * are not below `level_count` count as the last that is. */
double cmill_romberg_extrapolate(const double *trapezoids, unsigned level_count, uint64_t count);

#endif
