/* Arithmetic on unsigned 256-bit numbers, such as hashes and mining targets. */
#ifndef CMILL_BASE_U256_H
#define CMILL_BASE_U256_H

#include "base/bytes.h"

#include <stdbool.h>

__extension__ typedef unsigned __int128 u128;

typedef struct {
    uint64_t limb[4]; /* least significant first */
} u256;

static inline u256 u256_load_le(const uint8_t bytes[32]) {
    u256 number;
    for (size_t i = 0; i < 4; i++) number.limb[i] = load_le64(bytes + 8 * i);
    return number;
}

static inline u256 u256_load_be(const uint8_t bytes[32]) {
    u256 number;
    for (size_t i = 0; i < 4; i++) number.limb[3 - i] = load_be64(bytes + 8 * i);
    return number;
}

static inline void u256_store_be(uint8_t bytes[32], u256 number) {
    for (size_t i = 0; i < 4; i++) store_be64(bytes + 8 * i, number.limb[3 - i]);
}

static inline bool u256_is_zero(u256 number) {
    return !(number.limb[0] | number.limb[1] | number.limb[2] | number.limb[3]);
}

static inline bool u256_fits_64_bits(u256 number) {
    return !(number.limb[1] | number.limb[2] | number.limb[3]);
}

static inline double u256_to_double(u256 number) {
    double value = 0;
    for (size_t i = 4; i-- > 0;) value = value * 0x1p64 + (double)number.limb[i];
    return value;
}

/* Returns the sum modulo 2^256. */
static inline u256 u256_add(u256 a, u256 b) {
    u128 carry = 0;
    for (size_t i = 0; i < 4; i++) {
        carry += (u128)a.limb[i] + b.limb[i];
        a.limb[i] = (uint64_t)carry;
        carry >>= 64;
    }
    return a;
}

/* Sets *number to *number * factor + addend, and returns false if that does not fit. */
static inline bool u256_multiply_add(u256 *number, uint64_t factor, uint64_t addend) {
    u128 carry = addend;
    for (size_t i = 0; i < 4; i++) {
        carry += (u128)number->limb[i] * factor;
        number->limb[i] = (uint64_t)carry;
        carry >>= 64;
    }
    return carry == 0;
}

/* Divides *number in place, and returns the remainder. */
static inline uint64_t u256_divide(u256 *number, uint64_t divisor) {
    u128 rest = 0;
    for (size_t i = 4; i-- > 0;) {
        rest = rest << 64 | number->limb[i];
        number->limb[i] = (uint64_t)(rest / divisor);
        rest %= divisor;
    }
    return (uint64_t)rest;
}

#endif
