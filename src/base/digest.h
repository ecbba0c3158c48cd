/* A 64-bit digest that tells different data apart at the speed of memory. It is no defence against
 * data that was made to collide.
 *
 * The digest of some 64-bit words is the wrapping sum of a hash of each word and its place. Parts
 * can therefore be digested in any order, on any thread, and added. */
#ifndef CMILL_BASE_DIGEST_H
#define CMILL_BASE_DIGEST_H

#include "base/bytes.h"
#include "base/util.h"

/* Returns what one word adds to a digest, if it is word number `place` of the data. */
ALWAYS_INLINE uint64_t digest_word(uint64_t word, uint64_t place) {
    uint64_t state = word + place * 0xd1342543de82ef95;
    return next_random(&state);
}

/* Digests `size` bytes that start at word number `place`. A partial word is filled with zeros. */
static inline uint64_t digest_bytes(const void *bytes, uint64_t size, uint64_t place) {
    const uint8_t *from = bytes;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < size / 8; i++) sum += digest_word(load_le64(from + 8 * i), place + i);
    if (size % 8 == 0) return sum;
    uint8_t tail[8] = {0};
    memcpy(tail, from + size / 8 * 8, size % 8);
    return sum + digest_word(load_le64(tail), place + size / 8);
}

#endif
