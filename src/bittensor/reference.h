/* The reference implementation of Bittensor's registration seal. It does what the chain does, and
 * checks every result of the CPU and GPU kernels. */
#ifndef CMILL_BITTENSOR_REFERENCE_H
#define CMILL_BITTENSOR_REFERENCE_H

#include "checkmill/bittensor.h"

/* Computes the seal of one nonce, which is Keccak-256(SHA-256(prefix || nonce)). */
void cmill_bittensor_reference(uint8_t seal[32], const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE],
                               uint64_t nonce);

/* Returns whether the seal, read as a little-endian number and multiplied by the difficulty, fits
 * in 256 bits. */
bool cmill_bittensor_seal_wins(const uint8_t seal[32], uint64_t difficulty);

#endif
