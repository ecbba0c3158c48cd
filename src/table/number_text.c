/* Converts decimal text to doubles. Nearly every number is rounded by one division or one 128-bit
 * product, and the few that lie too close to a tie for that go to strtod. */
#include "table/number_text.h"

#include "base/bytes.h"
#include "base/util.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DIGITS = 19,         /* any number of this many digits fits in 64 bits */
    MAX_EXPONENT = 100000000 /* a larger exponent gives the same result, so it stops growing here */
};

/* ---- Rounding ---- */

/* Works upwards and downwards from 1. Each step drops under 2^-123 of the value, so no entry is low
 * by as much as 2^-114. */
void cmill_powers_of_ten_fill(powers_of_ten *powers) {
    for (int step = -1; step <= 1; step += 2) {
        u128 fraction = (u128)1 << 127;
        for (int power = 0, exponent = -127; power >= MIN_POWER && power <= MAX_POWER;
             power += step) {
            powers->fractions[power - MIN_POWER] = fraction;
            powers->exponents[power - MIN_POWER] = (int16_t)exponent;
            if (step > 0) {
                fraction = (fraction >> 4) * 10;
                exponent += 4;
            } else {
                fraction /= 10;
            }
            for (; fraction >> 127 == 0; exponent--) fraction <<= 1;
        }
    }
}

/* The number digits x 10^power. If `is_cut`, later digits were dropped, and it may be a little
 * more. */
typedef struct {
    uint64_t digits;
    int64_t power;
    bool is_cut;
} decimal;

/* Rounds a number to a double. Returns false if 128 bits cannot tell which way it rounds. */
ALWAYS_INLINE bool round_quickly(const powers_of_ten *powers, decimal number, double *value) {
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (number.digits == 0) number.power = 0;
    /* If both the digits and the power of ten are exact as doubles, one division rounds correctly.
     */
    if (number.digits < 1ULL << 53 && number.power <= 0 && number.power >= -22) {
        *value = (double)(int64_t)number.digits / exact[-number.power];
        return true;
    }
    if (number.power < MIN_POWER || number.power > MAX_POWER) return false;
    const u128 fraction = powers->fractions[number.power - MIN_POWER];
    const int zeros = __builtin_clzll(number.digits);
    const u128 digits = number.digits << zeros;
    u128 product = digits * (uint64_t)(fraction >> 64) + (digits * (uint64_t)fraction >> 64);
    /* The product has a leading zero as often as not, so it is shifted out without a branch. */
    const int shift = product >> 127 == 0;
    product <<= shift;

    /* The top 53 bits are kept. The exact value exceeds the product by less than `doubt`. */
    const u128 half = (u128)1 << 74, rest = product & (2 * half - 1);
    const u128 doubt = (u128)1 << (number.is_cut ? 70 : 16);
    if (half - rest <= doubt) return false;
    const int exponent = powers->exponents[number.power - MIN_POWER] + 64 + 127 - zeros - shift;
    /* The mantissa's leading bit, and any carry from rounding, add to the exponent. */
    const uint64_t bits =
        ((uint64_t)(exponent + 1022) << 52) + (uint64_t)(product >> 75) + (rest > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* Rounds a number that has any count of digits, with any marks among them. `power` is the power of
 * ten of its last digit. strtod is given no decimal mark, so the locale plays no part. */
NEVER_INLINE double round_slowly(const powers_of_ten *powers, const char *at, const char *end,
                                 int64_t power) {
    enum { DECIDING_DIGITS = 770 }; /* no tie between two doubles has more digits */
    char text[DECIDING_DIGITS + 32];
    size_t kept = 0;
    decimal leading = {.power = power};
    for (; at < end; at++) {
        if (!is_digit(*at) || (kept == 0 && *at == '0')) continue;
        if (kept < MAX_DIGITS) {
            leading.digits = leading.digits * 10 + (uint64_t)(*at - '0');
        } else {
            leading.power++;
            leading.is_cut = true;
        }
        if (kept <= DECIDING_DIGITS) {
            text[kept++] = *at;
        } else {
            /* Of the later digits, it matters only whether any is not zero. */
            power++;
            if (*at != '0') text[kept - 1] = '1';
        }
    }
    double value;
    if (round_quickly(powers, leading, &value)) return value;
    snprintf(text + kept, sizeof text - kept, "e%lld", (long long)power);
    return strtod(text, NULL);
}

/* ---- Parsing ---- */

/* Appends the digits at `at` to *digits, and returns their end. *digits wraps round past 19 digits.
 * The first loop takes eight digits in one word, which it joins into pairs and then into fours. */
ALWAYS_INLINE const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    const uint64_t ones = 0x0101010101010101;
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_le64(at) ^ '0' * ones;
        if ((word | (word + 6 * ones)) & 0xf0 * ones) break;
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *digits = *digits * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; at < end && is_digit(*at); at++) *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

/* Steps over any sign, which may be the typographic minus, U+2212. The signs in a column are hard
 * to predict, so the step is computed and not branched on. */
ALWAYS_INLINE const char *take_sign(const char *at, const char *end, bool *negative) {
    const bool typographic = end - at > 3 && *at == '\xe2' && at[1] == '\x88' && at[2] == '\x92';
    *negative = (*at == '-') | typographic;
    return at + (typographic ? 3 : at < end && (*negative | (*at == '+')));
}

/* Steps over groups of three digits that all follow the same separator. */
NEVER_INLINE const char *take_groups(const char *at, const char *end, char mark) {
    /* The last four are the no-break, narrow no-break and thin spaces, and the curly apostrophe.
     * While there is no decimal mark, the first three could be misread, and are not tried. */
    static const char *const separators[] = {
        ",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    for (size_t i = mark ? 0 : 3; i < COUNT_OF(separators); i++) {
        const size_t size = strlen(separators[i]);
        const char *first = at;
        if (separators[i][0] == ' ' && mark != ',') continue;
        while (separators[i][0] != mark && (size_t)(end - at) >= size + 3 &&
               memcmp(at, separators[i], size) == 0 && is_digit(at[size]) &&
               is_digit(at[size + 1]) && is_digit(at[size + 2]))
            at += size + 3;
        if (at != first) break;
    }
    return at;
}

/* Reads all of the text as an exponent. Fortran leaves out its letter to make room for a third
 * digit, as in 1.0-300. */
ALWAYS_INLINE bool read_exponent(const char *at, const char *end, bool has_fraction,
                                 int64_t *exponent) {
    const int letter = *at | 0x20;
    if (letter == 'e' || letter == 'd' || letter == 'q')
        at++;
    else if (!has_fraction || end - at != 4 || (*at != '+' && *at != '-') || at[1] == '0')
        return false;
    bool negative;
    at = take_sign(at, end, &negative);
    if (at == end) return false;
    for (; at < end && is_digit(*at); at++)
        if (*exponent < MAX_EXPONENT) *exponent = *exponent * 10 + (*at - '0');
    if (negative) *exponent = -*exponent;
    return at == end;
}

/* Reads the words for NaN and infinity, in any case. */
NEVER_INLINE number_form read_word(const char *at, const char *end, bool negative, double *value) {
    static const char *const words[] = {"nan", "nan(ind)", "inf", "infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t same = 0;
        while (at + same < end && words[i][same] &&
               (at[same] >= 'A' ? at[same] | 0x20 : at[same]) == words[i][same])
            same++;
        if (at + same < end || words[i][same]) continue;
        *value = words[i][0] == 'n' ? NAN : negative ? -INFINITY : INFINITY;
        return A_NUMBER;
    }
    return NOT_A_NUMBER;
}

number_form cmill_number_read(const powers_of_ten *powers, text_span text, char mark,
                              double *value) {
    const char *const end = text.text + text.size;
    bool negative;
    const char *const first = take_sign(text.text, end, &negative);
    decimal number = {0};
    const char *at = take_digits(first, end, &number.digits);
    const char *const ungrouped = at;
    /* Groups of thousands can follow only one to three digits that do not begin with 0. */
    if (UNLIKELY(end - at > 3 && *at != mark && at > first && at - first <= 3 && *first != '0'))
        at = take_groups(at, end, mark);
    const bool is_grouped = at != ungrouped;

    int64_t decimals = 0;
    if (at < end && *at == mark && mark) {
        const char *fraction = ++at;
        at = take_digits(at, end, &number.digits);
        decimals = at - fraction;
        if (decimals == 0 && mark == ',') return NOT_A_NUMBER;
    }
    const int64_t digit_count = ungrouped - first + decimals;
    if (UNLIKELY(digit_count == 0)) return read_word(first, end, negative, value);
    if (at < end && (is_grouped || !read_exponent(at, end, decimals > 0, &number.power)))
        return NOT_A_NUMBER;
    number.power -= decimals;

    if (UNLIKELY(!powers))
        *value = 0;
    else if (UNLIKELY(is_grouped || digit_count > MAX_DIGITS ||
                      !round_quickly(powers, number, value)))
        *value = round_slowly(powers, first, at, number.power);
    /* Signs are hard to predict, so the sign bit is set without a branch. */
    const uint64_t bits = load_le64(value) | (uint64_t)negative << 63;
    memcpy(value, &bits, sizeof bits);
    if (!is_grouped) return A_NUMBER;
    /* 1 234 could be two numbers, and 1,234 or 1.234 could be a fraction. */
    const bool is_ambiguous =
        *ungrouped == ' ' ? decimals == 0
                          : end - ungrouped == 4 && (*ungrouped == '.' || *ungrouped == ',');
    return is_ambiguous ? A_NUMBER_IF_GROUPED : A_NUMBER;
}
