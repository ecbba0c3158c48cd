/* The vector operations for AVX-512, with or without VNNI. portable.h documents what each one does.
 * Include simd/lanes.h rather than this file. */
#ifndef CMILL_SIMD_AVX512_H
#define CMILL_SIMD_AVX512_H

#include "simd/avx_bytes.h"

#include <immintrin.h>

#define VECTOR_REGISTERS 32

/* Computes any bitwise function of three vectors, given its truth table. `lane_bits` does not
 * affect the result, but it should match the operands' type: gcc keeps two copies of a value that
 * is used at both lane sizes, which costs Keccak 25 stores in each round. */
#define TERNARY_LOGIC(lane_bits, a, b, c, truth_table)                                             \
    _mm512_ternarylogic_epi##lane_bits((__m512i)(a), (__m512i)(b), (__m512i)(c), truth_table)

ALWAYS_INLINE u32v u32v_xor3(u32v a, u32v b, u32v c) {
    return (u32v)TERNARY_LOGIC(32, a, b, c, 0x96);
}

/* The instruction overwrites its first operand. In this function and the next, the first operand is
 * therefore the value that SHA-256 stops needing soonest. */
ALWAYS_INLINE u32v u32v_choose(u32v mask, u32v ones, u32v zeros) {
    return (u32v)TERNARY_LOGIC(32, zeros, ones, mask, 0xd8);
}

ALWAYS_INLINE u32v u32v_majority(u32v a, u32v b, u32v c) {
    return (u32v)TERNARY_LOGIC(32, c, b, a, 0xe8);
}

ALWAYS_INLINE u64v u64v_xor3(u64v a, u64v b, u64v c) {
    return (u64v)TERNARY_LOGIC(64, a, b, c, 0x96);
}

ALWAYS_INLINE u64v u64v_xor_andnot(u64v a, u64v inverted, u64v c) {
    return (u64v)TERNARY_LOGIC(64, a, inverted, c, 0xd2);
}

ALWAYS_INLINE u64v u64v_ror(u64v x, unsigned bits) {
    return bits ? x >> bits | x << (64 - bits) : x;
}

ALWAYS_INLINE u32v u32v_swap_bytes(u32v x) {
    const __m512i order = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    return (u32v)_mm512_shuffle_epi8((__m512i)x, order);
}

ALWAYS_INLINE u64v u64v_multiply_low(u64v a, u64v b) {
    return (u64v)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE uint32_t u32v_at_most(u32v a, u32v b) {
    return _mm512_cmple_epu32_mask((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE uint32_t f32v_at_least(f32v a, f32v b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

ALWAYS_INLINE f32v f32v_max(f32v a, f32v b) {
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE i32v i32v_max(i32v a, i32v b) {
    return (i32v)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE float f32v_sum(f32v x) {
    return _mm512_reduce_add_ps(x);
}

ALWAYS_INLINE float f32v_highest(f32v x) {
    return _mm512_reduce_max_ps(x);
}

ALWAYS_INLINE f32v f32v_sqrt(f32v x) {
    return _mm512_sqrt_ps(x);
}

ALWAYS_INLINE f64v f64v_multiply_add(f64v a, f64v b, f64v c) {
    return _mm512_fmadd_pd(a, b, c);
}

ALWAYS_INLINE f32v f32v_multiply_add(f32v a, f32v b, f32v c) {
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE f64v f64v_load_f32(const void *from) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}

ALWAYS_INLINE f32v f32v_load_quads(const float *const rows[], size_t at) {
    __m512 quads = _mm512_castps128_ps512(_mm_loadu_ps(rows[0] + at));
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(rows[4] + at), 1);
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(rows[8] + at), 2);
    return _mm512_insertf32x4(quads, _mm_loadu_ps(rows[12] + at), 3);
}

ALWAYS_INLINE f32v f32v_zip_low(f32v a, f32v b) {
    return _mm512_unpacklo_ps(a, b);
}

ALWAYS_INLINE f32v f32v_zip_high(f32v a, f32v b) {
    return _mm512_unpackhi_ps(a, b);
}

ALWAYS_INLINE f64v f64v_zip_low(f64v a, f64v b) {
    return _mm512_unpacklo_pd(a, b);
}

ALWAYS_INLINE f64v f64v_zip_high(f64v a, f64v b) {
    return _mm512_unpackhi_pd(a, b);
}

ALWAYS_INLINE i16v i16v_max(i16v a, i16v b) {
    return (i16v)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE u8v i8v_abs(i8v x) {
    return (u8v)_mm512_abs_epi8((__m512i)x);
}

#define LOOK_UP_BYTES
ALWAYS_INLINE u8v u8v_look_up(const uint8_t table[16], u8v indexes) {
    const __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
    return (u8v)_mm512_shuffle_epi8(entries, (__m512i)indexes);
}

ALWAYS_INLINE u8v u8v_load_widened(const void *from, size_t lane_bytes) {
    if (lane_bytes == 2) return (u8v)_mm512_cvtepu8_epi16(_mm256_loadu_si256(from));
    if (lane_bytes == 4) return (u8v)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
    return (u8v)_mm512_cvtepu8_epi64(_mm_loadl_epi64(from));
}

#define LOOK_UP_NIBBLES
ALWAYS_INLINE f32v f32v_look_up_nibbles(const float table[16], const uint8_t *bytes) {
    const u32v words = u32v_choose((u32v)(u32v_iota() < 8), u32v_splat(load_le32(bytes)),
                                   u32v_splat(load_le32(bytes + 4)));
    return _mm512_permutexvar_ps((__m512i)(words >> 4 * (u32v_iota() % 8 ^ 1)), f32v_load(table));
}

#define DOT_WORDS
#ifdef WITH_VNNI
#define DOT_BYTE_LEVELS 127
#define DOT_BYTE_SHIFT 128

typedef i32v byte_sums;

ALWAYS_INLINE byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes) {
    return (i32v)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)shifted_bytes, (__m512i)signed_bytes);
}

ALWAYS_INLINE i32v i32v_dot_words(i32v sums, u32v a, u32v b) {
    return (i32v)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}
#else
/* vpmaddubsw adds two products and saturates at 16 bits. The shifted bytes are therefore limited to
 * 7 bits, with which it never saturates. */
#define DOT_BYTE_LEVELS 63
#define DOT_BYTE_SHIFT 64
#define DOT_IN_HALVES

typedef u16v byte_sums;

ALWAYS_INLINE byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes) {
    ADD_IN_PLACE("w", sums,
                 (u16v)_mm512_maddubs_epi16((__m512i)shifted_bytes, (__m512i)signed_bytes));
    return sums;
}

ALWAYS_INLINE i32v dot_total(byte_sums sums) {
    return (i32v)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
}

ALWAYS_INLINE i32v i32v_dot_words(i32v sums, u32v a, u32v b) {
    ADD_IN_PLACE("d", sums, (i32v)_mm512_madd_epi16((__m512i)a, (__m512i)b));
    return sums;
}
#endif

#endif
