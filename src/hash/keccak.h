/* Keccak with a 256-bit digest: its constants, and a plain implementation against which the fast
 * versions are checked. */
#ifndef CMILL_HASH_KECCAK_H
#define CMILL_HASH_KECCAK_H

#include <stddef.h>
#include <stdint.h>

enum { KECCAK_ROUNDS = 24, KECCAK256_RATE = 136 };

/* The constant that each round's iota step adds to word 0. */
static const uint64_t KECCAK_IOTA[KECCAK_ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008};

/* The number of bits by which the rho step rotates word x + 5y to the left. */
static const uint8_t KECCAK_RHO[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                       25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};

/* Keccak-256 and SHA3-256 differ only in the first byte of their padding. */
enum { KECCAK_ORIGINAL_PAD = 0x01, KECCAK_SHA3_PAD = 0x06 };

/* Hashes `size` bytes of `data`. `pad` is one of the two constants above. */
void cmill_keccak256(uint8_t digest[32], const void *data, size_t size, uint8_t pad);

#endif
