/* SHA-256 (FIPS 180-4): its constants, and a plain implementation against which the fast versions
 * are checked. */
#ifndef CMILL_HASH_SHA256_H
#define CMILL_HASH_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { SHA256_BLOCK = 64 };

static const uint32_t SHA256_K[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

/* Computes a midstate, which is the hash state after the first `size` bytes of a message. `size`
 * must be a multiple of SHA256_BLOCK. */
void cmill_sha256_midstate(uint32_t state[8], const void *data, size_t size);

/* Finishes hashing a message. Its first `absorbed` bytes gave `midstate`, and `data` is the rest of
 * it. */
void cmill_sha256_resume(uint8_t digest[32], const uint32_t midstate[8], uint64_t absorbed,
                         const void *data, size_t size);

/* Hashes a whole message of `size` bytes. */
void cmill_sha256(uint8_t digest[32], const void *data, size_t size);

#endif
