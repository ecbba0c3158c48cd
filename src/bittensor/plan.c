/* Precomputes the part of SHA-256 that is the same for all the nonces of a span. */
#include "bittensor/plan.h"

#include "base/bytes.h"
#include "checkmill/bittensor.h"
#include "hash/sha256_lanes.h"

enum { MESSAGE_SIZE = CMILL_BITTENSOR_PREFIX_SIZE + 8 };

void cmill_bittensor_plan(struct span_plan *plan, const uint8_t *prefix, uint64_t nonce) {
    uint8_t blocks[3][SHA256_BLOCK] = {0};
    uint8_t *message = (uint8_t *)blocks;
    memcpy(message, prefix, CMILL_BITTENSOR_PREFIX_SIZE);
    store_le64(message + CMILL_BITTENSOR_PREFIX_SIZE, nonce >> SPAN_BITS << SPAN_BITS);
    message[MESSAGE_SIZE] = 0x80;
    store_be64(message + sizeof blocks - 8, (uint64_t)MESSAGE_SIZE * 8);
    cmill_sha256_midstate(plan->midstate, blocks[0], SHA256_BLOCK);

    /* Only the vector code offers single rounds, so this runs it with the same values in every lane
     * and reads lane 0. */
    u32v state[8], w[16];
    for (size_t i = 0; i < 16; i++) plan->second_words[i] = load_be32(&blocks[1][4 * i]);
    for (size_t i = 0; i < 8; i++) state[i] = u32v_splat(plan->midstate[i]);
    for (size_t i = 0; i < FIXED_ROUNDS; i++)
        sha256_lanes_round(state, u32v_splat(plan->second_words[i] + SHA256_K[i]));
    for (size_t i = 0; i < 8; i++) plan->second_state[i] = state[i][0];

    for (size_t i = 0; i < 16; i++) w[i] = u32v_splat(load_be32(&blocks[2][4 * i]));
    for (size_t i = 0; i < 64; i++) {
        const u32v word = i < 16 ? w[i] : sha256_lanes_expand(w, i);
        plan->third_keyed_words[i] = word[0] + SHA256_K[i];
    }
}
