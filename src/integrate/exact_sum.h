/* A sum of doubles with no rounding at all, so the order of its terms cannot matter. */
#ifndef CMILL_INTEGRATE_EXACT_SUM_H
#define CMILL_INTEGRATE_EXACT_SUM_H

#include <stdint.h>

/* Room for the 2,098 bits that doubles span, a weight, and 2^64 terms. */
enum { EXACT_SUM_DIGITS = 70 };

/* Zeroed, it is 0. */
typedef struct {
    int64_t digits[EXACT_SUM_DIGITS]; /* base 2^32 from 2^-1074 up; carries are put off */
    uint32_t terms_since_carry;
    double nonfinite; /* the sum of the NaN and infinite terms */
} exact_sum;

void cmill_exact_sum_add(exact_sum *sum, double term);

/* Adds weight * other. A zero weight drops even a NaN. */
void cmill_exact_sum_merge(exact_sum *sum, const exact_sum *other, uint8_t weight);

/* sum / divisor * factor, after three roundings, and with no overflow on the way. */
double cmill_exact_sum_scaled(const exact_sum *sum, double divisor, double factor);

#endif
