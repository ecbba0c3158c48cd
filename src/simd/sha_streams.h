/* SHA-256 on a CPU's own instructions for it, in builds WITH_SHA256. A stream is the state of one
 * message; several must run side by side to keep the unit busy.
 *
 * The schedule is left to the lanes, which make it faster. sha_keys_arrange turns a vector of
 * schedules, constants added, into what streams read, and sha_keys_of finds one lane's words for
 * the step that starts at `words`. */
#ifndef CMILL_SIMD_SHA_STREAMS_H
#define CMILL_SIMD_SHA_STREAMS_H

#include "simd/lanes.h"

/* On Zen 3 a step takes 4 cycles and one can start in each. Four streams reach 97% of that rate,
 * and six 92%. */
enum { SHA_STREAMS = 4 };

#if defined(WITH_SHA256) && defined(WITH_NEON)

enum { SHA_STEP = 4 }; /* rounds */

typedef struct {
    uint32x4_t abcd, efgh;
} sha_stream;

ALWAYS_INLINE void sha_streams_begin(void) {}

ALWAYS_INLINE sha_stream sha_stream_open(const uint32_t state[8]) {
    return (sha_stream){vld1q_u32(state), vld1q_u32(state + 4)};
}

ALWAYS_INLINE void sha_stream_step(sha_stream *self, const void *keyed_words) {
    const uint32x4_t words = (uint32x4_t)u32v_load(keyed_words), abcd = self->abcd;
    self->abcd = vsha256hq_u32(abcd, self->efgh, words);
    self->efgh = vsha256h2q_u32(self->efgh, abcd, words);
}

ALWAYS_INLINE sha_stream sha_stream_add(sha_stream a, sha_stream b) {
    return (sha_stream){a.abcd + b.abcd, a.efgh + b.efgh};
}

ALWAYS_INLINE uint32_t sha_stream_first_word(sha_stream self) {
    return self.abcd[0];
}

/* The digest's bytes, as little-endian words. */
ALWAYS_INLINE void sha_stream_digest(uint64_t digest[4], sha_stream self) {
    u32v_store(digest, u32v_swap_bytes((u32v)self.abcd));
    u32v_store(digest + 2, u32v_swap_bytes((u32v)self.efgh));
}

ALWAYS_INLINE void sha_keys_arrange(u32v words[64], size_t first_round) {
    for (u32v *step = words + first_round; step < words + 64; step += SHA_STEP)
        vst4q_u32((uint32_t *)step, ((uint32x4x4_t){{(uint32x4_t)step[0], (uint32x4_t)step[1],
                                                     (uint32x4_t)step[2], (uint32x4_t)step[3]}}));
}

ALWAYS_INLINE const uint32_t *sha_keys_of(const void *words, size_t lane) {
    return (const uint32_t *)words + SHA_STEP * lane;
}

#elif defined(WITH_SHA256)
#include <immintrin.h>

enum { SHA_STEP = 2 };

/* Each has its first letter in the top lane. */
typedef struct {
    __m128i abef, cdgh;
} sha_stream;

/* The instructions have no AVX encoding, and one that meets a wide register in use costs 380 cycles
 * on Zen 3. So streams run in a function of their own, which calls this first and has no lanes. */
ALWAYS_INLINE void sha_streams_begin(void) {
#ifdef __AVX__
    _mm256_zeroupper();
#endif
}

ALWAYS_INLINE sha_stream sha_stream_open(const uint32_t state[8]) {
    const __m128i badc = _mm_shuffle_epi32(_mm_loadu_si128((const void *)state), 0xb1);
    const __m128i fehg = _mm_shuffle_epi32(_mm_loadu_si128((const void *)(state + 4)), 0xb1);
    return (sha_stream){_mm_unpacklo_epi64(fehg, badc), _mm_unpackhi_epi64(fehg, badc)};
}

ALWAYS_INLINE void sha_stream_step(sha_stream *self, const void *keyed_words) {
    *self = (sha_stream){
        _mm_sha256rnds2_epu32(self->cdgh, self->abef, _mm_loadl_epi64(keyed_words)), self->abef};
}

ALWAYS_INLINE sha_stream sha_stream_add(sha_stream a, sha_stream b) {
    return (sha_stream){_mm_add_epi32(a.abef, b.abef), _mm_add_epi32(a.cdgh, b.cdgh)};
}

ALWAYS_INLINE uint32_t sha_stream_first_word(sha_stream self) {
    return (uint32_t)_mm_extract_epi32(self.abef, 3);
}

ALWAYS_INLINE void sha_stream_digest(uint64_t digest[4], sha_stream self) {
    const __m128i reversed = _mm_set_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f);
    const __m128i abef = _mm_shuffle_epi8(self.abef, reversed);
    const __m128i cdgh = _mm_shuffle_epi8(self.cdgh, reversed);
    digest[0] = (uint64_t)abef[0], digest[1] = (uint64_t)cdgh[0];
    digest[2] = (uint64_t)abef[1], digest[3] = (uint64_t)cdgh[1];
}

/* A step's two vectors become the pairs of the even lanes, then those of the odd. */
ALWAYS_INLINE void sha_keys_arrange(u32v words[64], size_t first_round) {
    UNROLL
    for (size_t i = first_round; i < 64; i += SHA_STEP) {
        const u64v first = (u64v)words[i], second = (u64v)words[i + 1];
        words[i] = (u32v)u64v_join_low(first, second);
        words[i + 1] = (u32v)u64v_join_high(first, second);
    }
}

ALWAYS_INLINE const uint32_t *sha_keys_of(const void *words, size_t lane) {
    return (const uint32_t *)words + lane % 2 * LANES32 + lane / 2 * 2;
}

#endif

#ifdef WITH_SHA256
/* Takes the streams of the lanes from `first_lane` on through a block, from `first_round`. */
ALWAYS_INLINE void sha_streams_run(sha_stream streams[SHA_STREAMS], const u32v keys[64],
                                   size_t first_lane, size_t first_round) {
    const uint32_t *first_keys = sha_keys_of(keys, first_lane);
    UNROLL
    for (size_t round = first_round; round < 64; round += SHA_STEP) {
        UNROLL
        for (size_t i = 0; i < SHA_STREAMS; i++)
            sha_stream_step(&streams[i], sha_keys_of(first_keys + round * LANES32, i));
    }
}
#endif

#endif
