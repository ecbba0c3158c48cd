/* The operations on 32 bytes, which are the same in AVX2 and AVX-512. portable.h says what they do.
 */
#ifndef CMILL_SIMD_AVX_BYTES_H
#define CMILL_SIMD_AVX_BYTES_H

#include <immintrin.h>

ALWAYS_INLINE void raise_32_bytes(uint8_t *bytes, const uint8_t *others) {
    _mm256_storeu_si256((void *)bytes, _mm256_max_epu8(_mm256_loadu_si256((const void *)bytes),
                                                       _mm256_loadu_si256((const void *)others)));
}

ALWAYS_INLINE uint32_t sum_32_bytes(const uint8_t *bytes) {
    const __m256i sums =
        _mm256_sad_epu8(_mm256_loadu_si256((const void *)bytes), _mm256_setzero_si256());
    const __m128i two =
        _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two)));
}

#endif
