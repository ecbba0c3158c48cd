/* The reference implementation of Keccak with a 256-bit digest. It favours clarity over speed. */
#include "hash/keccak.h"

#include "base/bytes.h"

/* Applies Keccak-f[1600]. Each round does the steps theta, rho and pi together, then chi, then
 * iota. Word (x, y) of the state is at index x + 5y. */
static void permute(uint64_t state[25]) {
    for (size_t round = 0; round < KECCAK_ROUNDS; round++) {
        uint64_t parity[5] = {0}, moved[25];
        for (size_t i = 0; i < 25; i++) parity[i % 5] ^= state[i];
        for (size_t x = 0; x < 5; x++) {
            const uint64_t theta = parity[(x + 4) % 5] ^ ror64(parity[(x + 1) % 5], 63);
            for (size_t y = 0; y < 5; y++)
                moved[y + 5 * ((2 * x + 3 * y) % 5)] =
                    ror64(state[x + 5 * y] ^ theta, (64U - KECCAK_RHO[x + 5 * y]) % 64);
        }
        for (size_t row = 0; row < 25; row += 5)
            for (size_t x = 0; x < 5; x++)
                state[row + x] =
                    moved[row + x] ^ (~moved[row + (x + 1) % 5] & moved[row + (x + 2) % 5]);
        state[0] ^= KECCAK_IOTA[round];
    }
}

static void absorb(uint64_t state[25], const uint8_t block[KECCAK256_RATE]) {
    for (size_t i = 0; i < KECCAK256_RATE / 8; i++) state[i] ^= load_le64(block + 8 * i);
    permute(state);
}

void cmill_keccak256(uint8_t digest[32], const void *data, size_t size, uint8_t pad) {
    uint64_t state[25] = {0};
    const uint8_t *bytes = data;
    for (; size >= KECCAK256_RATE; size -= KECCAK256_RATE, bytes += KECCAK256_RATE)
        absorb(state, bytes);
    uint8_t last[KECCAK256_RATE] = {0};
    memcpy(last, bytes, size);
    last[size] ^= pad;
    last[KECCAK256_RATE - 1] ^= 0x80;
    absorb(state, last);
    memcpy(digest, state, 32);
}
