/* A round of Keccak-f[1600] with one state in each lane. */
#ifndef CMILL_HASH_KECCAK_LANES_H
#define CMILL_HASH_KECCAK_LANES_H

#include "hash/keccak.h"
#include "simd/lanes.h"

/* Theta and rho for one word. Five words share left ^ right, unless three-input logic is free. */
ALWAYS_INLINE u64v keccak_move(u64v word, u64v left, u64v right, unsigned bits) {
#ifdef WITH_AVX512
    return u64v_ror(u64v_xor3(word, left, right), bits);
#else
    return u64v_xor_ror(word, left ^ right, bits);
#endif
}

ALWAYS_INLINE void keccak_lanes_round(u64v state[25], uint64_t iota) {
    u64v parity[5], turned[5], next[25];
    UNROLL
    for (size_t x = 0; x < 5; x++) {
        parity[x] = u64v_xor3(u64v_xor3(state[x], state[x + 5], state[x + 10]), state[x + 15],
                              state[x + 20]);
        turned[x] = u64v_xor_ror(parity[x], u64v_splat(0), 63);
    }
    /* A row of the new state at a time, which keeps few words alive. */
    UNROLL
    for (size_t row = 0; row < 5; row++) {
        u64v moved[5];
        UNROLL
        for (size_t y = 0; y < 5; y++) {
            const size_t x = (y + 3 * row) % 5, from = x + 5 * y;
            moved[y] = keccak_move(state[from], parity[(x + 4) % 5], turned[(x + 1) % 5],
                                   (64U - KECCAK_RHO[from]) % 64);
        }
        UNROLL
        for (size_t x = 0; x < 5; x++)
            next[5 * row + x] = u64v_xor_andnot(moved[x], moved[(x + 1) % 5], moved[(x + 2) % 5]);
    }
    UNROLL
    for (size_t i = 0; i < 25; i++) state[i] = next[i];
    state[0] ^= iota;
}

#endif
