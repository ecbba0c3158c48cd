/* SHA-256 with the CPU's dedicated instructions (SHA-NI on x86, the SHA-2 extension on Arm), for
 * builds that define WITH_SHA256. A stream is the hash state of one message, and a step is the
 * SHA_STEP rounds that the hardware does at once. Each step depends on the one before, so several
 * streams must run side by side to keep the SHA unit busy.
 *
 * The message schedule is computed with ordinary vectors, one message in each lane, because that is
 * faster than the dedicated instructions. A keyed word is a schedule word plus its round constant.
 * sha_keys_arrange reorders 64 vectors of keyed words into the layout that streams read, and
 * sha_keys_of finds one lane's keyed words for the step that starts at `words`. */
#ifndef CMILL_SIMD_SHA_STREAMS_H
#define CMILL_SIMD_SHA_STREAMS_H

#include "simd/lanes.h"

/* The number of streams that run side by side. On Zen 3 a step takes 4 cycles, and a new one can
 * start in every cycle. Four streams reach 97% of that rate, and six reach 92%. */
enum { SHA_STREAMS = 4 };

#if defined(WITH_SHA256) && defined(WITH_NEON)

enum { SHA_STEP = 4 }; /* rounds in a step */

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

/* Stores the digest's 32 bytes as four little-endian words. */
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

/* The instructions keep the state words a to h in this order. In each vector, the first letter of
 * the name is in the highest lane. */
typedef struct {
    __m128i abef, cdgh;
} sha_stream;

/* The SHA instructions have no AVX encoding, and running one while the upper half of an AVX
 * register is in use costs 380 cycles on Zen 3. Streams must therefore run in a function of their
 * own, which calls this first and uses no wide vectors. */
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
    digest[0] = (uint64_t)abef[0];
    digest[1] = (uint64_t)cdgh[0];
    digest[2] = (uint64_t)abef[1];
    digest[3] = (uint64_t)cdgh[1];
}

/* Interleaves the two vectors of each step, so that each lane's two words are adjacent. The first
 * vector then holds the pairs of the even lanes, and the second those of the odd lanes. */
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
/* Runs rounds `first_round` to 63 of a block on all streams. Stream i reads the keyed words of lane
 * `first_lane` + i. */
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
