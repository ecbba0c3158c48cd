/* Takes the place of the compiler's header: SIMDe does AVX-512 and VNNI with AVX2's instructions,
 * so that those builds of the kernels are tested on machines that cannot run them. */
#ifndef CMILL_TESTS_EMULATED_IMMINTRIN_H
#define CMILL_TESTS_EMULATED_IMMINTRIN_H

#include_next <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* What SIMDe 0.7.4 lacks, or has under a faulty alias. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

static inline simde__m512d widen_floats(__m256 x) {
    return (simde__m512d){x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]};
}

static inline float fold_floats(simde__m512 x, int by_maximum) {
    float result = x[0];
    for (int i = 1; i < 16; i++)
        result = !by_maximum ? result + x[i] : x[i] > result ? x[i] : result;
    return result;
}

/* Puts each of the first bytes in a lane of its own, and fills the rest of the lane with zeros. */
static inline simde__m512i widen_bytes(__m256i bytes, int lane_size) {
    simde__m512i lanes = {0};
    for (int i = 0; i < 64; i += lane_size)
        ((unsigned char *)&lanes)[i] = ((const unsigned char *)&bytes)[i / lane_size];
    return lanes;
}

#undef _mm512_cvtepu8_epi16
#define _mm512_cvtepu8_epi16(x) widen_bytes(x, 2)
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32(x) widen_bytes(_mm256_castsi128_si256(x), 4)
#undef _mm512_cvtepu8_epi64
#define _mm512_cvtepu8_epi64(x) widen_bytes(_mm256_castsi128_si256(x), 8)
#undef _mm512_cvtps_pd
#define _mm512_cvtps_pd widen_floats
#undef _mm512_reduce_add_ps
#define _mm512_reduce_add_ps(x) fold_floats(x, 0)
#undef _mm512_reduce_max_ps
#define _mm512_reduce_max_ps(x) fold_floats(x, 1)

#endif
