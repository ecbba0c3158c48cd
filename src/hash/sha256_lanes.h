/* The steps of SHA-256 for CPU kernels, with a different message in each vector lane. A keyed word
 * is a word of the message schedule plus the constant of its round. */
#ifndef CMILL_HASH_SHA256_LANES_H
#define CMILL_HASH_SHA256_LANES_H

#include "hash/sha256.h"
#include "simd/lanes.h"

/* The number of vectors that are hashed side by side, so that the work on one hides the latency of
 * the other. Two are faster than one even where their state spills out of the registers: Webcash
 * reaches 33 MH/s instead of 30 with AVX2 on Ice Lake. */
#define SHA256_DEPTH ((size_t)2)

/* Computes and returns word i of the schedule. `w` holds the 16 words before it, each at its index
 * modulo 16, and the new word replaces the oldest. */
ALWAYS_INLINE u32v sha256_lanes_expand(u32v w[16], size_t i) {
    const u32v x = w[(i - 15) % 16], y = w[(i - 2) % 16];
    const u32v s0 = u32v_xor3(u32v_ror(x, 7), u32v_ror(x, 18), x >> 3);
    const u32v s1 = u32v_xor3(u32v_ror(y, 17), u32v_ror(y, 19), y >> 10);
    w[i % 16] += s0 + w[(i - 7) % 16] + s1;
    return w[i % 16];
}

/* Runs one round on one vector of states. */
ALWAYS_INLINE void sha256_lanes_round(u32v state[8], u32v keyed_word) {
    const u32v a = state[0], b = state[1], c = state[2], d = state[3];
    const u32v e = state[4], f = state[5], g = state[6], h = state[7];
    const u32v t1 = h + keyed_word + u32v_choose(e, f, g) +
                    u32v_xor3(u32v_ror(e, 6), u32v_ror(e, 11), u32v_ror(e, 25));
    const u32v t2 =
        u32v_majority(a, b, c) + u32v_xor3(u32v_ror(a, 2), u32v_ror(a, 13), u32v_ror(a, 22));
    state[0] = t1 + t2;
    state[1] = a;
    state[2] = b;
    state[3] = c;
    state[4] = d + t1;
    state[5] = e;
    state[6] = f;
    state[7] = g;
}

/* Runs one round on all SHA256_DEPTH vectors of states. `keyed_words` holds 64 keyed words for each
 * vector. If it is NULL, every lane of every vector uses the 64 in `shared_words`. */
ALWAYS_INLINE void sha256_lanes_round_all(u32v state[SHA256_DEPTH][8], const u32v *keyed_words,
                                          const uint32_t *shared_words, size_t round) {
    UNROLL
    for (size_t vector = 0; vector < SHA256_DEPTH; vector++)
        sha256_lanes_round(state[vector], keyed_words ? keyed_words[64 * vector + round]
                                                      : u32v_splat(shared_words[round]));
}

/* Runs rounds `first` to 63 in the same way. */
ALWAYS_INLINE void sha256_lanes_rounds(u32v state[SHA256_DEPTH][8], const u32v *keyed_words,
                                       const uint32_t *shared_words, size_t first) {
    UNROLL
    for (size_t round = first; round % 8; round++)
        sha256_lanes_round_all(state, keyed_words, shared_words, round);
    /* The loop is unrolled by eight rounds, because after eight each state word is back in the
     * register in which it started. */
    UNROLL_BY(1)
    for (size_t eight = round_up(first, 8); eight < 64; eight += 8) {
        UNROLL
        for (size_t i = 0; i < 8; i++)
            sha256_lanes_round_all(state, keyed_words, shared_words, eight + i);
    }
}

#endif
