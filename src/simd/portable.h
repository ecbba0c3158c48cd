/* Lane operations for any CPU: the compiler makes SSE2 or scalar code of them. */
#ifndef CMILL_SIMD_PORTABLE_H
#define CMILL_SIMD_PORTABLE_H

#include "simd/bitwise.h"

#include <math.h>

#define VECTOR_REGISTERS 16

ALWAYS_INLINE u64v u64v_ror(u64v x, unsigned bits) {
    return x >> bits | x << (-bits & 63);
}

ALWAYS_INLINE u32v u32v_swap_bytes(u32v x) {
    return (u32v_ror(x, 8) & 0xff00ff00) | (u32v_ror(x, 24) & 0x00ff00ff);
}

/* The full product of each lane's low 32 bits. */
ALWAYS_INLINE u64v u64v_multiply_low(u64v a, u64v b) {
    return (a & UINT32_MAX) * (b & UINT32_MAX);
}

ALWAYS_INLINE uint32_t lane_bits(i32v truth) {
    const i32v bits = truth & (i32v){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

/* Comparisons give a bit for each lane, lane 0 lowest. */
ALWAYS_INLINE uint32_t u32v_at_most(u32v a, u32v b) {
    return lane_bits(a <= b);
}

ALWAYS_INLINE uint32_t f32v_at_least(f32v a, f32v b) {
    return lane_bits(a >= b);
}

/* Unspecified for NaN. */
ALWAYS_INLINE f32v f32v_max(f32v a, f32v b) {
    return (f32v)u32v_choose((u32v)(a > b), (u32v)a, (u32v)b);
}

ALWAYS_INLINE i32v i32v_max(i32v a, i32v b) {
    return (i32v)u32v_choose((u32v)(a > b), (u32v)a, (u32v)b);
}

ALWAYS_INLINE f32v f32v_sqrt(f32v x) {
    return (f32v){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

/* Of the lanes, in any order. */
ALWAYS_INLINE float f32v_sum(f32v x) {
    return (x[0] + x[2]) + (x[1] + x[3]);
}

ALWAYS_INLINE float f32v_highest(f32v x) {
    x = f32v_max(x, (f32v){x[2], x[3], x[0], x[1]});
    return x[0] > x[1] ? x[0] : x[1];
}

/* a * b + c, with one rounding or two: only where the product is exact or the error is bounded. */
ALWAYS_INLINE f64v f64v_multiply_add(f64v a, f64v b, f64v c) {
    return a * b + c;
}

ALWAYS_INLINE f32v f32v_multiply_add(f32v a, f32v b, f32v c) {
    return a * b + c;
}

/* Loads LANES64 floats and widens them. */
ALWAYS_INLINE f64v f64v_load_f32(const void *from) {
    float narrow[2];
    memcpy(narrow, from, sizeof narrow);
    return (f64v){narrow[0], narrow[1]};
}

/* A quad is four lanes. Quad i is loaded from rows[4 * i] + at. */
ALWAYS_INLINE f32v f32v_load_quads(const float *const rows[], size_t at) {
    return f32v_load(rows[0] + at);
}

/* These work within each quad. */
ALWAYS_INLINE f32v f32v_zip_low(f32v a, f32v b) {
    return (f32v){a[0], b[0], a[1], b[1]};
}

ALWAYS_INLINE f32v f32v_zip_high(f32v a, f32v b) {
    return (f32v){a[2], b[2], a[3], b[3]};
}

/* These work within each pair of lanes. */
ALWAYS_INLINE f64v f64v_zip_low(f64v a, f64v b) {
    return (f64v){a[0], b[0]};
}

ALWAYS_INLINE f64v f64v_zip_high(f64v a, f64v b) {
    return (f64v){a[1], b[1]};
}

/* An instruction set with byte products also defines
 *
 *     byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes)
 *
 * which adds each lane's four products to it. Signed bytes are -127 to 127. Shifted ones are at
 * most DOT_BYTE_LEVELS either side of DOT_BYTE_SHIFT. If it defines DOT_IN_HALVES, a lane is two
 * wrapping 16-bit sums of two products each, which dot_total adds.
 *
 * One with 16-bit products defines DOT_WORDS, and i32v_dot_words adds each lane's two to it.
 *
 * One that can index registers defines LOOK_UP_NIBBLES. f32v_look_up_nibbles gives each lane the
 * entry of a table that four bits select, the upper four of a byte first. */

#endif
