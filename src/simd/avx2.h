/* The vector operations for AVX2 and FMA, with or without AVX-VNNI. portable.h documents what each
 * one does. Include simd/lanes.h rather than this file. */
#ifndef CMILL_SIMD_AVX2_H
#define CMILL_SIMD_AVX2_H

#include "simd/avx_bytes.h"
#include "simd/bitwise.h"

#include <immintrin.h>

#define VECTOR_REGISTERS 16

/* Permutes the bytes within each 64-bit lane. Byte i of `order`, counting from the lowest, is the
 * index of the source byte that goes to position i. */
ALWAYS_INLINE __m256i reorder_bytes(__m256i x, uint64_t order) {
    const uint64_t upper = order + 0x0808080808080808;
    return _mm256_shuffle_epi8(x, (__m256i)(u64v){order, upper, order, upper});
}

ALWAYS_INLINE u64v u64v_ror(u64v x, unsigned bits) {
    if (bits == 0) return x;
    if (bits == 32) return (u64v)_mm256_shuffle_epi32((__m256i)x, 0xb1);
    if (bits == 63) return (x + x) | x >> 63; /* More execution ports can add than can shift. */
    if (bits % 8) return x >> bits | x << (64 - bits);
    const uint64_t in_order = 0x0706050403020100;
    return (u64v)reorder_bytes((__m256i)x, in_order >> bits | in_order << (64 - bits));
}

ALWAYS_INLINE u32v u32v_swap_bytes(u32v x) {
    return (u32v)reorder_bytes((__m256i)x, 0x0405060700010203);
}

ALWAYS_INLINE u64v u64v_multiply_low(u64v a, u64v b) {
    return (u64v)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE uint32_t u32v_at_most(u32v a, u32v b) {
    return (uint32_t)_mm256_movemask_ps((__m256)(a <= b));
}

ALWAYS_INLINE uint32_t f32v_at_least(f32v a, f32v b) {
    return (uint32_t)_mm256_movemask_ps((__m256)(a >= b));
}

ALWAYS_INLINE f32v f32v_max(f32v a, f32v b) {
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE i32v i32v_max(i32v a, i32v b) {
    return (i32v)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE float f32v_sum(f32v x) {
    __m128 quad = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    quad = _mm_add_ps(quad, _mm_movehl_ps(quad, quad));
    return _mm_cvtss_f32(_mm_add_ss(quad, _mm_movehdup_ps(quad)));
}

ALWAYS_INLINE float f32v_highest(f32v x) {
    __m128 quad = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    quad = _mm_max_ps(quad, _mm_movehl_ps(quad, quad));
    return _mm_cvtss_f32(_mm_max_ss(quad, _mm_movehdup_ps(quad)));
}

ALWAYS_INLINE f32v f32v_sqrt(f32v x) {
    return _mm256_sqrt_ps(x);
}

ALWAYS_INLINE f64v f64v_multiply_add(f64v a, f64v b, f64v c) {
    return _mm256_fmadd_pd(a, b, c);
}

ALWAYS_INLINE f32v f32v_multiply_add(f32v a, f32v b, f32v c) {
    return _mm256_fmadd_ps(a, b, c);
}

ALWAYS_INLINE f64v f64v_load_f32(const void *from) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

ALWAYS_INLINE f32v f32v_load_quads(const float *const rows[], size_t at) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(rows[0] + at)),
                                _mm_loadu_ps(rows[4] + at), 1);
}

ALWAYS_INLINE f32v f32v_zip_low(f32v a, f32v b) {
    return _mm256_unpacklo_ps(a, b);
}

ALWAYS_INLINE f32v f32v_zip_high(f32v a, f32v b) {
    return _mm256_unpackhi_ps(a, b);
}

ALWAYS_INLINE f64v f64v_zip_low(f64v a, f64v b) {
    return _mm256_unpacklo_pd(a, b);
}

ALWAYS_INLINE f64v f64v_zip_high(f64v a, f64v b) {
    return _mm256_unpackhi_pd(a, b);
}

ALWAYS_INLINE i16v i16v_max(i16v a, i16v b) {
    return (i16v)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE u8v i8v_abs(i8v x) {
    return (u8v)_mm256_abs_epi8((__m256i)x);
}

#define LOOK_UP_BYTES
ALWAYS_INLINE u8v u8v_look_up(const uint8_t table[16], u8v indexes) {
    const __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return (u8v)_mm256_shuffle_epi8(entries, (__m256i)indexes);
}

ALWAYS_INLINE u8v u8v_load_widened(const void *from, size_t lane_bytes) {
    if (lane_bytes == 2) return (u8v)_mm256_cvtepu8_epi16(_mm_loadu_si128(from));
    if (lane_bytes == 4) return (u8v)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
    return (u8v)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128((int)load_le32(from)));
}

#define LOOK_UP_NIBBLES
ALWAYS_INLINE f32v f32v_look_up_nibbles(const float table[16], const uint8_t *bytes) {
    const u32v places = u32v_splat(load_le32(bytes)) >> 4 * (u32v_iota() ^ 1);
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(f32v_load(table), (__m256i)places),
                            _mm256_permutevar8x32_ps(f32v_load(table + 8), (__m256i)places),
                            (__m256)(places << 28));
}

#define DOT_WORDS
#ifdef WITH_AVXVNNI
#define DOT_BYTE_LEVELS 127
#define DOT_BYTE_SHIFT 128

typedef i32v byte_sums;

ALWAYS_INLINE byte_sums dot_bytes(byte_sums sums, u32v shifted_bytes, u32v signed_bytes) {
    return (i32v)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)shifted_bytes,
                                         (__m256i)signed_bytes);
}

ALWAYS_INLINE i32v i32v_dot_words(i32v sums, u32v a, u32v b) {
    return (i32v)_mm256_dpwssd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b);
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
                 (u16v)_mm256_maddubs_epi16((__m256i)shifted_bytes, (__m256i)signed_bytes));
    return sums;
}

ALWAYS_INLINE i32v dot_total(byte_sums sums) {
    return (i32v)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
}

ALWAYS_INLINE i32v i32v_dot_words(i32v sums, u32v a, u32v b) {
    ADD_IN_PLACE("d", sums, (i32v)_mm256_madd_epi16((__m256i)a, (__m256i)b));
    return sums;
}
#endif

#endif
