/* The reference implementation of SHA-256. It follows FIPS 180-4 step by step and favours clarity
 * over speed. */
#include "hash/sha256.h"

#include "base/bytes.h"

static const uint32_t initial_state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                          0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static void compress(uint32_t state[8], const uint8_t block[SHA256_BLOCK]) {
    uint32_t w[64];
    for (size_t i = 0; i < 16; i++) w[i] = load_be32(block + 4 * i);
    for (size_t i = 16; i < 64; i++) {
        const uint32_t s0 = ror32(w[i - 15], 7) ^ ror32(w[i - 15], 18) ^ w[i - 15] >> 3;
        const uint32_t s1 = ror32(w[i - 2], 17) ^ ror32(w[i - 2], 19) ^ w[i - 2] >> 10;
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < 64; i++) {
        const uint32_t choice = (e & f) ^ (~e & g), majority = (a & b) ^ (a & c) ^ (b & c);
        const uint32_t t1 =
            h + (ror32(e, 6) ^ ror32(e, 11) ^ ror32(e, 25)) + choice + SHA256_K[i] + w[i];
        const uint32_t t2 = (ror32(a, 2) ^ ror32(a, 13) ^ ror32(a, 22)) + majority;
        h = g;
        g = f;
        f = e;
        e = d + t1;
        d = c;
        c = b;
        b = a;
        a = t1 + t2;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
    state[5] += f;
    state[6] += g;
    state[7] += h;
}

static void absorb(uint32_t state[8], const uint8_t *blocks, size_t size) {
    for (size_t at = 0; at < size; at += SHA256_BLOCK) compress(state, blocks + at);
}

void cmill_sha256_midstate(uint32_t state[8], const void *data, size_t size) {
    memcpy(state, initial_state, sizeof initial_state);
    absorb(state, data, size);
}

void cmill_sha256_resume(uint8_t digest[32], const uint32_t midstate[8], uint64_t absorbed,
                         const void *data, size_t size) {
    uint32_t state[8];
    memcpy(state, midstate, sizeof state);
    const size_t left = size % SHA256_BLOCK;
    absorb(state, data, size - left);

    /* The padding is the byte 0x80, zeros, and an 8-byte length. It may need a second block. */
    uint8_t last[2 * SHA256_BLOCK] = {0};
    const size_t padded = left + 9 <= SHA256_BLOCK ? SHA256_BLOCK : sizeof last;
    memcpy(last, (const uint8_t *)data + size - left, left);
    last[left] = 0x80;
    store_be64(last + padded - 8, (absorbed + size) * 8);
    absorb(state, last, padded);
    for (size_t i = 0; i < 8; i++) store_be32(digest + 4 * i, state[i]);
}

void cmill_sha256(uint8_t digest[32], const void *data, size_t size) {
    cmill_sha256_resume(digest, initial_state, 0, data, size);
}
