/* Sums doubles with no rounding at all, so that the order of the terms cannot change the result.
 * The sum is a fixed-point number that is wide enough for every double. */
#ifndef CMILL_INTEGRATE_EXACT_SUM_H
#define CMILL_INTEGRATE_EXACT_SUM_H

#include <stdint.h>

/* This many 32-bit digits hold the 2,098 bits that doubles span, with room for a weight and for
 * 2^64 terms. */
enum { EXACT_SUM_DIGITS = 70 };

/* A zeroed struct is a sum of 0. */
typedef struct {
    /* The digits are in base 2^32, and the first counts units of 2^-1074. Each has 64 bits, so that
     * carries need only be propagated now and then. */
    int64_t digits[EXACT_SUM_DIGITS];
    uint8_t low, high; /* all digits are 0 but those from `low` up to before `high` */
    uint32_t terms_since_carry;
    double nonfinite; /* the sum of the NaN and infinite terms */
} exact_sum;

/* Adds one term, which may be NaN or infinite. */
void cmill_exact_sum_add(exact_sum *sum, double term);

/* Adds weight * other to `sum`. A weight of zero adds nothing, even if `other` is NaN. */
void cmill_exact_sum_merge(exact_sum *sum, const exact_sum *other, uint8_t weight);

/* Returns sum / divisor * factor. It rounds three times, and no intermediate value can overflow. */
double cmill_exact_sum_scaled(const exact_sum *sum, double divisor, double factor);

#endif
