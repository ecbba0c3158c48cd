/* The reference implementation of BLAKE2b. It follows RFC 7693 step by step and favours clarity
 * over speed. */
#include "hash/blake2b.h"

#include "base/bytes.h"
#include "base/util.h"

#include <stdbool.h>

/* The RFC's function G. It mixes the message words `x` and `y` into the four words of `v` that
 * `words` selects. */
ALWAYS_INLINE void mix(uint64_t v[16], const uint8_t words[4], uint64_t x, uint64_t y) {
    uint64_t *a = &v[words[0]], *b = &v[words[1]], *c = &v[words[2]], *d = &v[words[3]];
    *a += *b + x;
    *d = ror64(*d ^ *a, 32);
    *c += *d;
    *b = ror64(*b ^ *c, 24);
    *a += *b + y;
    *d = ror64(*d ^ *a, 16);
    *c += *d;
    *b = ror64(*b ^ *c, 63);
}

/* The RFC's function F. `counter` is the length of the message so far, including this block. */
static void compress(uint64_t state[8], const uint8_t block[BLAKE2B_BLOCK], uint64_t counter,
                     bool last) {
    uint64_t m[16], v[16];
    for (size_t i = 0; i < 16; i++) m[i] = load_le64(block + 8 * i);
    for (size_t i = 0; i < 8; i++) {
        v[i] = state[i];
        v[i + 8] = BLAKE2B_IV[i];
    }
    v[12] ^= counter;
    if (last) v[14] = ~v[14];
    for (size_t round = 0; round < BLAKE2B_ROUNDS; round++) {
        const uint8_t *order = BLAKE2B_SIGMA[round];
        UNROLL
        for (size_t i = 0; i < 8; i++)
            mix(v, BLAKE2B_MIXES[i], m[order[2 * i]], m[order[2 * i + 1]]);
    }
    for (size_t i = 0; i < 8; i++) state[i] ^= v[i] ^ v[i + 8];
}

void cmill_blake2b(uint8_t *digest, size_t digest_size, const void *data, size_t size) {
    uint64_t state[8];
    memcpy(state, BLAKE2B_IV, sizeof state);
    state[0] ^= BLAKE2B_PARAMETERS | digest_size;

    const uint8_t *bytes = data;
    size_t at = 0;
    for (; size - at > BLAKE2B_BLOCK; at += BLAKE2B_BLOCK)
        compress(state, bytes + at, at + BLAKE2B_BLOCK, false);
    uint8_t last[BLAKE2B_BLOCK] = {0};
    memcpy(last, bytes + at, size - at);
    compress(state, last, size, true);
    memcpy(digest, state, digest_size);
}
