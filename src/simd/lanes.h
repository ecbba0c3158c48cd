/* Vectors of lanes, for kernels that are written once and compiled for each instruction set.
 *
 * The types are the compiler's own vectors, so + - * & | ^ << >> and v[i] work as they read. What C
 * cannot say comes from one header per instruction set; portable.h documents those operations.
 */
#ifndef CMILL_SIMD_LANES_H
#define CMILL_SIMD_LANES_H

#include "base/bytes.h"
#include "base/util.h"

#include <stdbool.h>
#include <string.h>

/* What a build calls its kernel: cmill_ergo_kernel_avx2, for one. */
#define JOIN_NAME(name, build) name##_##build
#define NAME_IN_BUILD(name, build) JOIN_NAME(name, build)
#define KERNEL_NAME(name) NAME_IN_BUILD(name, BUILD)

#if defined(WITH_AVX512)
#define VECTOR_BYTES 64
#define LANES_HEADER "simd/avx512.h"
#elif defined(WITH_AVX2)
#define VECTOR_BYTES 32
#define LANES_HEADER "simd/avx2.h"
#elif defined(WITH_NEON)
#define VECTOR_BYTES 16
#define LANES_HEADER "simd/neon.h"
#else
#define VECTOR_BYTES 16
#define LANES_HEADER "simd/portable.h"
#endif

typedef uint16_t u16v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32v __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64v __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t i64v __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32v __attribute__((vector_size(VECTOR_BYTES)));
typedef double f64v __attribute__((vector_size(VECTOR_BYTES)));

#define LANES32 ((size_t)VECTOR_BYTES / 4)
#define LANES64 ((size_t)VECTOR_BYTES / 8)

/* TYPE_splat(x) has x in every lane. TYPE_load and TYPE_store take any alignment. */
#define DEFINE_LANE_BASICS(vector, scalar)                                                         \
    ALWAYS_INLINE vector vector##_splat(scalar value) {                                            \
        return value - (vector){0};                                                                \
    }                                                                                              \
    ALWAYS_INLINE vector vector##_load(const void *from) {                                         \
        vector lanes;                                                                              \
        memcpy(&lanes, from, sizeof lanes);                                                        \
        return lanes;                                                                              \
    }                                                                                              \
    ALWAYS_INLINE void vector##_store(void *to, vector lanes) {                                    \
        memcpy(to, &lanes, sizeof lanes);                                                          \
    }

DEFINE_LANE_BASICS(u32v, uint32_t)
DEFINE_LANE_BASICS(i32v, int32_t)
DEFINE_LANE_BASICS(u64v, uint64_t)
DEFINE_LANE_BASICS(f32v, float)
DEFINE_LANE_BASICS(f64v, double)

/* A sum stays in its register, and additions in their written order. Left to itself, gcc starts a
 * whole tile's products at once, spills its sums, and loses a third of the speed. `size` is x86's
 * letter for the lanes. Tests emulate 64-byte vectors without their instructions. */
#if defined(__x86_64__) && (VECTOR_BYTES < 64 || defined(__AVX512F__))
#define ADD_IN_PLACE(size, sum, addend)                                                            \
    __asm__ volatile("vpadd" size " %1, %0, %0" : "+v"(sum) : "v"(addend))
#else
#define ADD_IN_PLACE(size, sum, addend) ((sum) += (addend))
#endif

/* The vector is made here, after the last one so marked. With 16 registers the compiler would
 * otherwise undo any interleaving, to save some. */
#if defined(WITH_AVX2)
#define IN_ORDER(vector) __asm__ volatile("" : "+x"(vector))
#else
#define IN_ORDER(vector) ((void)0)
#endif

/* 0, 1, 2 and so on. */
ALWAYS_INLINE u32v u32v_iota(void) {
    static const uint32_t counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return u32v_load(counting);
}

ALWAYS_INLINE u32v u32v_ror(u32v x, unsigned bits) {
    return x >> bits | x << (32 - bits);
}

ALWAYS_INLINE f32v f32v_abs(f32v x) {
    return (f32v)((u32v)x & 0x7fffffff);
}

#include LANES_HEADER

#ifndef WITH_NEON
ALWAYS_INLINE u64v u64v_xor_ror(u64v a, u64v b, unsigned bits) {
    return u64v_ror(a ^ b, bits);
}
#endif

/* Each lane gets the low halves of a's and b's, a's below; or their high halves. */
ALWAYS_INLINE u64v u64v_join_low(u64v a, u64v b) {
    return (a & UINT32_MAX) | b << 32;
}

ALWAYS_INLINE u64v u64v_join_high(u64v a, u64v b) {
    return a >> 32 | (b & ~(uint64_t)UINT32_MAX);
}

/* Elements `at` to `at` + 3 of LANES32 rows, each as a vector with a row in each lane. */
ALWAYS_INLINE void f32v_load_columns(f32v columns[4], const float *const rows[LANES32], size_t at) {
    const f32v a = f32v_load_quads(rows, at), b = f32v_load_quads(rows + 1, at);
    const f32v c = f32v_load_quads(rows + 2, at), d = f32v_load_quads(rows + 3, at);
    const f32v low_ac = f32v_zip_low(a, c), high_ac = f32v_zip_high(a, c);
    const f32v low_bd = f32v_zip_low(b, d), high_bd = f32v_zip_high(b, d);
    columns[0] = f32v_zip_low(low_ac, low_bd), columns[1] = f32v_zip_high(low_ac, low_bd);
    columns[2] = f32v_zip_low(high_ac, high_bd), columns[3] = f32v_zip_high(high_ac, high_bd);
}

/* Two neighbouring columns of LANES64 rows that lie `stride` elements apart, a row in each lane. */
ALWAYS_INLINE void f64v_load_columns(f64v columns[2], const double *first, size_t stride) {
    const float *rows[LANES32];
    UNROLL
    for (size_t i = 0; i < LANES32; i++) rows[i] = (const void *)(first + i / 2 * stride);
    const f64v even = (f64v)f32v_load_quads(rows, 0), odd = (f64v)f32v_load_quads(rows + 2, 0);
    columns[0] = f64v_zip_low(even, odd), columns[1] = f64v_zip_high(even, odd);
}

ALWAYS_INLINE void f64v_store_columns(double *first, size_t stride, f64v left, f64v right) {
    const f64v pairs[2] = {f64v_zip_low(left, right), f64v_zip_high(left, right)};
    UNROLL
    for (size_t row = 0; row < LANES64; row++) {
        typedef double pair __attribute__((vector_size(16), aligned(8)));
        *(pair *)(first + row * stride) =
            (pair){pairs[row % 2][row / 2 * 2], pairs[row % 2][row / 2 * 2 + 1]};
    }
}

#if defined(DOT_BYTE_LEVELS) && !defined(DOT_IN_HALVES)
ALWAYS_INLINE i32v dot_total(byte_sums sums) {
    return sums;
}
#endif

#endif
