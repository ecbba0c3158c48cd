/* The steps of BLAKE2b-256 for CPU kernels, with a different message in each vector lane. To
 * compress a block, call blake2b_lanes_begin, then blake2b_lanes_mix_pair four times for each
 * round, then blake2b_lanes_end. */
#ifndef CMILL_HASH_BLAKE2B_LANES_H
#define CMILL_HASH_BLAKE2B_LANES_H

#include "hash/blake2b.h"
#include "simd/lanes.h"

ALWAYS_INLINE void blake2b_lanes_init(u64v state[8]) {
    UNROLL
    for (size_t i = 0; i < 8; i++) state[i] = u64v_splat(BLAKE2B_IV[i]);
    state[0] ^= BLAKE2B_PARAMETERS | 32;
}

/* Sets up the working words `v` for a block that brings the message to `counter` bytes. */
ALWAYS_INLINE void blake2b_lanes_begin(u64v v[16], const u64v state[8], uint64_t counter,
                                       bool last) {
    UNROLL
    for (size_t i = 0; i < 8; i++) {
        v[i] = state[i];
        v[i + 8] = u64v_splat(BLAKE2B_IV[i]);
    }
    v[12] = u64v_splat(BLAKE2B_IV[4] ^ counter);
    v[14] = u64v_splat(last ? ~BLAKE2B_IV[6] : BLAKE2B_IV[6]);
}

/* Does the same step in both mixes of a pair: sets word[i] to `value` for i = 0 and 1. `value` may
 * refer to i. */
#define MIX_STEP(word, value)                                                                      \
    UNROLL                                                                                         \
    for (size_t i = 0; i < 2; i++) {                                                               \
        (word)[i] = (value);                                                                       \
        IN_ORDER((word)[i]);                                                                       \
    }

/* Runs mixes `first` and `first` + 1 of a round's eight, alternating between their steps. Each mix
 * is a chain of dependent instructions, and a core does not look far enough ahead to overlap whole
 * mixes by itself. Interleaving two of them is 6 to 17% faster on Zen 3. */
ALWAYS_INLINE void blake2b_lanes_mix_pair(u64v v[16], const u64v block[16], size_t round,
                                          size_t first) {
    const uint8_t(*words)[4] = &BLAKE2B_MIXES[first];
    const uint8_t *order = &BLAKE2B_SIGMA[round][2 * first];
    u64v a[2], b[2], c[2], d[2];
    MIX_STEP(a, v[words[i][0]] + block[order[2 * i]])
    MIX_STEP(a, a[i] + v[words[i][1]])
    MIX_STEP(d, u64v_xor_ror(v[words[i][3]], a[i], 32))
    MIX_STEP(c, v[words[i][2]] + d[i])
    MIX_STEP(a, a[i] + block[order[2 * i + 1]])
    MIX_STEP(b, u64v_xor_ror(v[words[i][1]], c[i], 24))
    MIX_STEP(a, a[i] + b[i])
    MIX_STEP(d, u64v_xor_ror(d[i], a[i], 16))
    MIX_STEP(c, c[i] + d[i])
    MIX_STEP(b, u64v_xor_ror(b[i], c[i], 63))
    UNROLL
    for (size_t i = 0; i < 2; i++) {
        v[words[i][0]] = a[i];
        v[words[i][1]] = b[i];
        v[words[i][2]] = c[i];
        v[words[i][3]] = d[i];
    }
}

/* Folds the working words back into the state, which completes a block. */
ALWAYS_INLINE void blake2b_lanes_end(u64v state[8], const u64v v[16]) {
    UNROLL
    for (size_t i = 0; i < 8; i++) state[i] = u64v_xor3(v[i], v[i + 8], state[i]);
}

#endif
