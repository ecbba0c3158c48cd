/* Implements exact summation with a long fixed-point accumulator. */
#include "integrate/exact_sum.h"

#include "base/u256.h"
#include "base/util.h"

#include <math.h>

enum { DIGIT_BITS = 32, LOWEST_EXPONENT = -1074, TERMS_PER_CARRY = 1 << 20 };

/* Widens the range of digits that are in use. Most sums use only a few, and skipping the others
 * makes a short line several times faster. */
static void use_digits(exact_sum *sum, size_t low, size_t high) {
    if (sum->high == 0 || low < sum->low) sum->low = (uint8_t)low;
    if (high > sum->high) sum->high = (uint8_t)high;
}

/* Propagates the carries. Every digit is then in [0, 2^32) except the top one in use, which holds
 * the sign. Unless it is the last of all, its magnitude is at most 2^31. */
static void carry(exact_sum *sum) {
    use_digits(sum, sum->low, min_u64(sum->high + 1, EXACT_SUM_DIGITS));
    for (size_t i = sum->low; i + 1 < sum->high; i++) {
        sum->digits[i + 1] += sum->digits[i] >> DIGIT_BITS;
        sum->digits[i] &= UINT32_MAX;
    }
    sum->terms_since_carry = 0;
}

void cmill_exact_sum_add(exact_sum *sum, double term) {
    if (!isfinite(term)) {
        sum->nonfinite += term;
        return;
    }
    const uint64_t bits = load_le64(&term), exponent = bits >> 52 & 0x7ff;
    const uint64_t mantissa = (bits & UINT64_MAX >> 12) | (uint64_t)(exponent > 0) << 52;
    const uint64_t position = exponent > 0 ? exponent - 1 : 0;
    if (mantissa == 0) return;
    use_digits(sum, position / DIGIT_BITS, position / DIGIT_BITS + 3);
    u128 shifted = (u128)mantissa << position % DIGIT_BITS;
    for (size_t i = 0; i < 3; i++, shifted >>= DIGIT_BITS) {
        const int64_t digit = (uint32_t)shifted;
        sum->digits[position / DIGIT_BITS + i] += bits >> 63 ? -digit : digit;
    }
    sum->terms_since_carry++;
    if (sum->terms_since_carry >= TERMS_PER_CARRY) carry(sum);
}

void cmill_exact_sum_merge(exact_sum *sum, const exact_sum *other, uint8_t weight) {
    if (weight == 0) return;
    if (other->high > 0) use_digits(sum, other->low, other->high);
    for (size_t i = other->low; i < other->high; i++) sum->digits[i] += other->digits[i] * weight;
    sum->nonfinite += other->nonfinite;
    sum->terms_since_carry += (other->terms_since_carry + 1) * weight;
    if (sum->terms_since_carry >= TERMS_PER_CARRY) carry(sum);
}

double cmill_exact_sum_scaled(const exact_sum *sum, double divisor, double factor) {
    /* Always return the same NaN, whichever bit patterns the samples had. */
    if (isnan(sum->nonfinite)) return NAN;
    if (isinf(sum->nonfinite)) return sum->nonfinite * factor;

    exact_sum magnitude = *sum;
    carry(&magnitude);
    const bool negative = magnitude.digits[magnitude.high - 1] < 0;
    if (negative) {
        for (size_t i = magnitude.low; i < magnitude.high; i++)
            magnitude.digits[i] = -magnitude.digits[i];
        carry(&magnitude);
    }
    /* Find the lowest of the three leading digits, which together have at least 65 significant
     * bits. */
    int lowest = magnitude.high > 3 ? magnitude.high - 3 : 0;
    while (lowest > 0 && magnitude.digits[lowest + 2] == 0) lowest--;
    u128 leading = 0;
    for (int i = 2; i >= 0; i--)
        leading = leading << DIGIT_BITS | (uint64_t)magnitude.digits[lowest + i];
    if (leading == 0) return 0;

    int factor_exponent;
    const double fraction = (double)leading / divisor * frexp(factor, &factor_exponent);
    return ldexp(negative ? -fraction : fraction,
                 lowest * DIGIT_BITS + LOWEST_EXPONENT + factor_exponent);
}
