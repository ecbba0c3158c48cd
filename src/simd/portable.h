/* The vector operations in plain C, for any CPU. The compiler turns them into SSE2 or scalar code.
 * The comments here and in bitwise.h also document the versions for the other instruction sets.
 * Include simd/lanes.h rather than this file. */
#ifndef CMILL_SIMD_PORTABLE_H
#define CMILL_SIMD_PORTABLE_H

#include "simd/bitwise.h"

#include <math.h>

/* The number of vector registers, from which kernels choose the size of their tiles. */
#define VECTOR_REGISTERS 16

/* Rotates each lane right by `bits`, which is 0 to 63. */
ALWAYS_INLINE u64v u64v_ror(u64v x, unsigned bits) {
    return x >> bits | x << (-bits & 63);
}

/* Reverses the order of the bytes in each lane. */
ALWAYS_INLINE u32v u32v_swap_bytes(u32v x) {
    return (u32v_ror(x, 8) & 0xff00ff00) | (u32v_ror(x, 24) & 0x00ff00ff);
}

/* In each lane, returns the full 64-bit product of the low 32 bits of `a` and of `b`. */
ALWAYS_INLINE u64v u64v_multiply_low(u64v a, u64v b) {
    return (a & UINT32_MAX) * (b & UINT32_MAX);
}

ALWAYS_INLINE uint32_t lane_bits(i32v truth) {
    const i32v bits = truth & (i32v){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

/* The two comparisons return a mask with one bit for each lane, in which lane 0 is the lowest
 * bit. */
ALWAYS_INLINE uint32_t u32v_at_most(u32v a, u32v b) {
    return lane_bits(a <= b);
}

ALWAYS_INLINE uint32_t f32v_at_least(f32v a, f32v b) {
    return lane_bits(a >= b);
}

/* Returns the larger value in each lane. The result is unspecified where either value is NaN. */
ALWAYS_INLINE f32v f32v_max(f32v a, f32v b) {
    return (f32v)u32v_choose((u32v)(a > b), (u32v)a, (u32v)b);
}

ALWAYS_INLINE i32v i32v_max(i32v a, i32v b) {
    return (i32v)u32v_choose((u32v)(a > b), (u32v)a, (u32v)b);
}

ALWAYS_INLINE f32v f32v_sqrt(f32v x) {
    return (f32v){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

/* Adds up the lanes. The order of the additions depends on the instruction set. */
ALWAYS_INLINE float f32v_sum(f32v x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}

/* Returns the value of the largest lane. */
ALWAYS_INLINE float f32v_highest(f32v x) {
    x = f32v_max(x, (f32v){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

/* These return a * b + c, rounded once or twice depending on the instruction set. Use them only
 * where the product is exact or an error bound allows for both cases. */
ALWAYS_INLINE f64v f64v_multiply_add(f64v a, f64v b, f64v c) {
    return a * b + c;
}

ALWAYS_INLINE f32v f32v_multiply_add(f32v a, f32v b, f32v c) {
    return a * b + c;
}

/* Loads LANES64 floats and converts them to doubles. */
ALWAYS_INLINE f64v f64v_load_f32(const void *from) {
    float narrow[2];
    memcpy(narrow, from, sizeof narrow);
    return (f64v){narrow[0], narrow[1]};
}

/* Loads each quad, which is a group of four adjacent lanes, from a different row: quad i comes from
 * rows[4 * i] + at. */
ALWAYS_INLINE f32v f32v_load_quads(const float *const rows[], size_t at) {
    return f32v_load(rows[0] + at);
}

/* Within each quad, these interleave the lower two lanes, or the upper two lanes, of `a` and
 * `b`. */
ALWAYS_INLINE f32v f32v_zip_low(f32v a, f32v b) {
    return (f32v){a[0], b[0], a[1], b[1]};
}

ALWAYS_INLINE f32v f32v_zip_high(f32v a, f32v b) {
    return (f32v){a[2], b[2], a[3], b[3]};
}

/* Within each pair of lanes, these put the lower lane, or the upper lane, of `a` before that of
 * `b`. */
ALWAYS_INLINE f64v f64v_zip_low(f64v a, f64v b) {
    return (f64v){a[0], b[0]};
}

ALWAYS_INLINE f64v f64v_zip_high(f64v a, f64v b) {
    return (f64v){a[1], b[1]};
}

ALWAYS_INLINE i16v i16v_max(i16v a, i16v b) {
    return (i16v)u32v_choose((u32v)(a > b), (u32v)a, (u32v)b);
}

ALWAYS_INLINE u8v i8v_abs(i8v x) {
    const u8v is_negative = (u8v)(x < 0);
    return ((u8v)x ^ is_negative) - is_negative;
}

/* Raises each of 32 bytes to the byte at the same place in `others`, if that is greater. */
ALWAYS_INLINE void raise_32_bytes(uint8_t *restrict bytes, const uint8_t *restrict others) {
    for (size_t i = 0; i < 32; i++) bytes[i] = bytes[i] > others[i] ? bytes[i] : others[i];
}

ALWAYS_INLINE uint32_t sum_32_bytes(const uint8_t *bytes) {
    uint16_t sum = 0;
    for (size_t i = 0; i < 32; i++) sum += bytes[i];
    return sum;
}

/* Four groups of operations are optional, and the portable build has none of them.
 *
 * An instruction set that can multiply bytes defines DOT_BYTE_LEVELS, DOT_BYTE_SHIFT and
 *
 *     byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes)
 *
 * In each lane, this multiplies four pairs of bytes and adds the products to `sums`. The signed
 * bytes range from -127 to 127. The shifted bytes lie within DOT_BYTE_LEVELS of DOT_BYTE_SHIFT, an
 * offset that makes them unsigned for the instructions that require it. If DOT_IN_HALVES is
 * defined, each lane of `sums` is two 16-bit sums, which take two products each and wrap on
 * overflow. dot_total(sums) returns one 32-bit total for each lane in either case.
 *
 * An instruction set that can multiply 16-bit words defines DOT_WORDS and i32v_dot_words, which
 * multiplies the two pairs of words in each lane and adds the products to the lane's sum.
 *
 * An instruction set that can use registers as a lookup table defines LOOK_UP_NIBBLES and
 * f32v_look_up_nibbles. That function reads one 4-bit index for each lane, taking the upper half of
 * each byte first, and returns the entries of a 16-entry table that they select.
 *
 * An instruction set that can shuffle bytes defines LOOK_UP_BYTES and two functions. u8v_look_up
 * replaces each byte, which must be below 16, by that entry of a table. u8v_load_widened loads one
 * byte into each lane of 2, 4 or 8 bytes, and fills the rest of the lane with zeros. */

#endif
