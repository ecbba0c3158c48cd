/* One round of the Keccak-f[1600] permutation for CPU kernels, with a different state in each
 * vector lane. */
#ifndef CMILL_HASH_KECCAK_LANES_H
#define CMILL_HASH_KECCAK_LANES_H

#include "hash/keccak.h"
#include "simd/lanes.h"

/* Applies the steps theta and rho to one word. `left` and `right` come from the parities of the
 * neighbouring columns. AVX-512 XORs three inputs in one instruction. Elsewhere it is cheaper to
 * compute left ^ right first, since all five words of a column share that value. */
ALWAYS_INLINE u64v keccak_theta_rho(u64v word, u64v left, u64v right, unsigned bits) {
#ifdef WITH_AVX512
    return u64v_ror(u64v_xor3(word, left, right), bits);
#else
    return u64v_xor_ror(word, left ^ right, bits);
#endif
}

ALWAYS_INLINE void keccak_lanes_round(u64v state[25], uint64_t iota) {
    u64v parity[5], rotated[5], next[25];
    UNROLL
    for (size_t x = 0; x < 5; x++) {
        parity[x] = u64v_xor3(u64v_xor3(state[x], state[x + 5], state[x + 10]), state[x + 15],
                              state[x + 20]);
        rotated[x] = u64v_xor_ror(parity[x], u64v_splat(0), 63);
    }
    /* The new state is made one row at a time, so that few words need registers at once. */
    UNROLL
    for (size_t row = 0; row < 5; row++) {
        u64v moved[5];
        UNROLL
        for (size_t y = 0; y < 5; y++) {
            const size_t x = (y + 3 * row) % 5, from = x + 5 * y;
            moved[y] = keccak_theta_rho(state[from], parity[(x + 4) % 5], rotated[(x + 1) % 5],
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
