/* The steps of SHA-256 with one message in each lane. */
#ifndef CMILL_HASH_SHA256_LANES_H
#define CMILL_HASH_SHA256_LANES_H

#include "hash/sha256.h"
#include "simd/lanes.h"

/* Vectors hashed side by side, so that one's latency hides behind the other's work. Two pay
 * even where they spill: 33 MH/s against 30 for Webcash with AVX2 on Ice Lake. */
#define SHA256_DEPTH ((size_t)2)

/* Word i of the schedule, from the 16 before it, which `w` holds at their positions modulo 16. */
ALWAYS_INLINE u32v sha256_lanes_expand(u32v w[16], size_t i) {
    const u32v x = w[(i - 15) % 16], y = w[(i - 2) % 16];
    const u32v s0 = u32v_xor3(u32v_ror(x, 7), u32v_ror(x, 18), x >> 3);
    const u32v s1 = u32v_xor3(u32v_ror(y, 17), u32v_ror(y, 19), y >> 10);
    return w[i % 16] += s0 + w[(i - 7) % 16] + s1;
}

/* `keyed_word` is the round's constant plus its schedule word. */
ALWAYS_INLINE void sha256_lanes_round(u32v state[8], u32v keyed_word) {
    const u32v a = state[0], b = state[1], c = state[2], d = state[3];
    const u32v e = state[4], f = state[5], g = state[6], h = state[7];
    const u32v t1 = h + keyed_word + u32v_choose(e, f, g) +
                    u32v_xor3(u32v_ror(e, 6), u32v_ror(e, 11), u32v_ror(e, 25));
    const u32v t2 =
        u32v_majority(a, b, c) + u32v_xor3(u32v_ror(a, 2), u32v_ror(a, 13), u32v_ror(a, 22));
    state[0] = t1 + t2, state[1] = a, state[2] = b, state[3] = c;
    state[4] = d + t1, state[5] = e, state[6] = f, state[7] = g;
}

/* A round for each of SHA256_DEPTH states. They have 64 `keyed_words` each, or else share
 * `shared_words` in every lane. */
ALWAYS_INLINE void sha256_lanes_deep_round(u32v state[SHA256_DEPTH][8], const u32v *keyed_words,
                                           const uint32_t *shared_words, size_t round) {
    UNROLL
    for (size_t deep = 0; deep < SHA256_DEPTH; deep++)
        sha256_lanes_round(state[deep], keyed_words ? keyed_words[64 * deep + round]
                                                    : u32v_splat(shared_words[round]));
}

/* The same from round `first` to the last. */
ALWAYS_INLINE void sha256_lanes_rounds(u32v state[SHA256_DEPTH][8], const u32v *keyed_words,
                                       const uint32_t *shared_words, size_t first) {
    UNROLL
    for (size_t round = first; round % 8; round++)
        sha256_lanes_deep_round(state, keyed_words, shared_words, round);
    /* After eight rounds each word is back in its register. */
    UNROLL_BY(1)
    for (size_t eight = round_up(first, 8); eight < 64; eight += 8) {
        UNROLL
        for (size_t i = 0; i < 8; i++)
            sha256_lanes_deep_round(state, keyed_words, shared_words, eight + i);
    }
}

#endif
