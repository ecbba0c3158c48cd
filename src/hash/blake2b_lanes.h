/* The steps of BLAKE2b-256 with one message in each lane. */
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
    for (size_t i = 0; i < 8; i++) v[i] = state[i], v[i + 8] = u64v_splat(BLAKE2B_IV[i]);
    v[12] = u64v_splat(BLAKE2B_IV[4] ^ counter);
    v[14] = u64v_splat(last ? ~BLAKE2B_IV[6] : BLAKE2B_IV[6]);
}

/* Mix `index` of a round's eight. */
ALWAYS_INLINE void blake2b_lanes_mix(u64v v[16], const u64v block[16], size_t round, size_t index) {
    const uint8_t *words = BLAKE2B_MIXES[index], *order = &BLAKE2B_SIGMA[round][2 * index];
    u64v a = v[words[0]], b = v[words[1]], c = v[words[2]], d = v[words[3]];
    a += block[order[0]] + b, d = u64v_xor_ror(d, a, 32);
    c += d, b = u64v_xor_ror(b, c, 24);
    a += block[order[1]] + b, d = u64v_xor_ror(d, a, 16);
    c += d, b = u64v_xor_ror(b, c, 63);
    v[words[0]] = a, v[words[1]] = b, v[words[2]] = c, v[words[3]] = d;
}

ALWAYS_INLINE void blake2b_lanes_end(u64v state[8], const u64v v[16]) {
    UNROLL
    for (size_t i = 0; i < 8; i++) state[i] = u64v_xor3(v[i], v[i + 8], state[i]);
}

#endif
