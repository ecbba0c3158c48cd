/* Computes and tests a Bittensor seal, with none of the kernels' shortcuts. */
#include "bittensor/reference.h"

#include "base/u256.h"
#include "hash/keccak.h"
#include "hash/sha256.h"

void cmill_bittensor_reference(uint8_t seal[32], const uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE],
                               uint64_t nonce) {
    uint8_t message[CMILL_BITTENSOR_PREFIX_SIZE + sizeof nonce], digest[32];
    memcpy(message, prefix, CMILL_BITTENSOR_PREFIX_SIZE);
    store_le64(message + CMILL_BITTENSOR_PREFIX_SIZE, nonce);
    cmill_sha256(digest, message, sizeof message);
    cmill_keccak256(seal, digest, sizeof digest, KECCAK_ORIGINAL_PAD);
}

bool cmill_bittensor_seal_wins(const uint8_t seal[32], uint64_t difficulty) {
    u256 product = u256_load_le(seal);
    return u256_multiply_add(&product, difficulty, 0);
}
