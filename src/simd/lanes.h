/* SIMD vector types and operations, for kernels that are written once and compiled for each
 * instruction set. A lane is one element of a vector. A build is one such compilation, and its
 * WITH_* macros name the CPU features that it may use (see cmake/CpuKernels.cmake).
 *
 * The types are the compiler's own vectors, so + - * & | ^ << >> and v[i] work lane by lane. The
 * operations that C has no operator for come from one header for each instruction set, and
 * portable.h documents them. */
#ifndef CMILL_SIMD_LANES_H
#define CMILL_SIMD_LANES_H

#include "base/bytes.h"
#include "base/util.h"

#include <stdbool.h>
#include <string.h>

/* KERNEL_NAME appends the build's name to a symbol, as in cmill_ergo_kernel_avx2, so that all
 * builds of a kernel can be linked into one library. */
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

typedef uint8_t u8v __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t i8v __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t i16v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t u16v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32v __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64v __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t i64v __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32v __attribute__((vector_size(VECTOR_BYTES)));
typedef double f64v __attribute__((vector_size(VECTOR_BYTES)));

/* The number of 32-bit lanes and of 64-bit lanes in a vector. */
#define LANES32 ((size_t)VECTOR_BYTES / 4)
#define LANES64 ((size_t)VECTOR_BYTES / 8)

/* Defines three functions for a vector type. TYPE_splat(x) returns a vector with x in every lane.
 * TYPE_load and TYPE_store read and write memory of any alignment. */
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

DEFINE_LANE_BASICS(u8v, uint8_t)
DEFINE_LANE_BASICS(i16v, int16_t)
DEFINE_LANE_BASICS(u32v, uint32_t)
DEFINE_LANE_BASICS(i32v, int32_t)
DEFINE_LANE_BASICS(u64v, uint64_t)
DEFINE_LANE_BASICS(f32v, float)
DEFINE_LANE_BASICS(f64v, double)

/* Does `sum += addend` on integer lanes, while making the compiler keep the sum in its register and
 * do the additions in their written order. Without that, gcc starts all the products of a tile at
 * once, spills its sums to memory, and loses a third of the speed. `size` is x86's suffix for the
 * lane width: "w" for 16 bits or "d" for 32.
 *
 * The plain form also serves the tests that emulate 64-byte vectors without AVX-512
 * instructions. */
#if defined(__x86_64__) && (VECTOR_BYTES < 64 || defined(__AVX512F__))
#define ADD_IN_PLACE(size, sum, addend)                                                            \
    __asm__ volatile("vpadd" size " %1, %0, %0" : "+v"(sum) : "v"(addend))
#else
#define ADD_IN_PLACE(size, sum, addend) ((sum) += (addend))
#endif

/* Makes the compiler compute `vector` at this point, after the previous vector that was marked in
 * the same way. AVX2 has only 16 registers, and the compiler would otherwise undo any deliberate
 * interleaving of instructions in order to use fewer of them. */
#if defined(WITH_AVX2)
#define IN_ORDER(vector) __asm__ volatile("" : "+x"(vector))
#else
#define IN_ORDER(vector) ((void)0)
#endif

/* Returns the vector in which each lane holds its own index: 0, 1, 2 and so on. */
ALWAYS_INLINE u32v u32v_iota(void) {
    static const uint32_t counting[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return u32v_load(counting);
}

/* Rotates each lane right by `bits`, which is 1 to 31. */
ALWAYS_INLINE u32v u32v_ror(u32v x, unsigned bits) {
    return x >> bits | x << (32 - bits);
}

ALWAYS_INLINE f32v f32v_abs(f32v x) {
    return (f32v)((u32v)x & 0x7fffffff);
}

#include LANES_HEADER

/* Returns a ^ b with each lane rotated right by `bits`. Arm can do this in one instruction, so
 * neon.h has its own version. */
#ifndef WITH_NEON
ALWAYS_INLINE u64v u64v_xor_ror(u64v a, u64v b, unsigned bits) {
    return u64v_ror(a ^ b, bits);
}
#endif

/* In each lane, u64v_join_low packs the low 32 bits of `a` and of `b` into one word, with those of
 * `a` at the bottom. u64v_join_high does the same with their high 32 bits. */
ALWAYS_INLINE u64v u64v_join_low(u64v a, u64v b) {
    return (a & UINT32_MAX) | b << 32;
}

ALWAYS_INLINE u64v u64v_join_high(u64v a, u64v b) {
    return a >> 32 | (b & ~(uint64_t)UINT32_MAX);
}

/* Loads elements `at` to `at` + 3 of LANES32 rows and transposes them, so that lane r of columns[i]
 * holds rows[r][at + i]. */
ALWAYS_INLINE void f32v_load_columns(f32v columns[4], const float *const rows[LANES32], size_t at) {
    const f32v a = f32v_load_quads(rows, at), b = f32v_load_quads(rows + 1, at);
    const f32v c = f32v_load_quads(rows + 2, at), d = f32v_load_quads(rows + 3, at);
    const f32v low_ac = f32v_zip_low(a, c), high_ac = f32v_zip_high(a, c);
    const f32v low_bd = f32v_zip_low(b, d), high_bd = f32v_zip_high(b, d);
    columns[0] = f32v_zip_low(low_ac, low_bd);
    columns[1] = f32v_zip_high(low_ac, low_bd);
    columns[2] = f32v_zip_low(high_ac, high_bd);
    columns[3] = f32v_zip_high(high_ac, high_bd);
}

/* Loads two adjacent elements from each of LANES64 rows and transposes them, so that lane r of
 * columns[i] holds first[r * stride + i]. */
ALWAYS_INLINE void f64v_load_columns(f64v columns[2], const double *first, size_t stride) {
    const float *rows[LANES32];
    UNROLL
    for (size_t i = 0; i < LANES32; i++) rows[i] = (const void *)(first + i / 2 * stride);
    const f64v even = (f64v)f32v_load_quads(rows, 0), odd = (f64v)f32v_load_quads(rows + 2, 0);
    columns[0] = f64v_zip_low(even, odd);
    columns[1] = f64v_zip_high(even, odd);
}

/* Does the reverse of f64v_load_columns: stores lane r of `left` and of `right` side by side at
 * first[r * stride]. */
ALWAYS_INLINE void f64v_store_columns(double *first, size_t stride, f64v left, f64v right) {
    const f64v pairs[2] = {f64v_zip_low(left, right), f64v_zip_high(left, right)};
    UNROLL
    for (size_t row = 0; row < LANES64; row++) {
        typedef double pair __attribute__((vector_size(16), aligned(8)));
        *(pair *)(first + row * stride) =
            (pair){pairs[row % 2][row / 2 * 2], pairs[row % 2][row / 2 * 2 + 1]};
    }
}

/* Where dot_bytes already keeps one 32-bit sum in each lane, dot_total has nothing to add up. */
#if defined(DOT_BYTE_LEVELS) && !defined(DOT_IN_HALVES)
ALWAYS_INLINE i32v dot_total(byte_sums sums) {
    return sums;
}
#endif

#endif
