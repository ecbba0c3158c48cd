/* Loads and stores words of either byte order, at any alignment, and rotates them. */
#ifndef CMILL_BASE_BYTES_H
#define CMILL_BASE_BYTES_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "checkmill needs a 64-bit little-endian CPU");

static inline uint32_t load_le32(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint64_t load_le64(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint32_t load_be32(const void *from) {
    return __builtin_bswap32(load_le32(from));
}

static inline uint64_t load_be64(const void *from) {
    return __builtin_bswap64(load_le64(from));
}

static inline void store_le64(void *to, uint64_t word) {
    memcpy(to, &word, sizeof word);
}

static inline void store_be32(void *to, uint32_t word) {
    word = __builtin_bswap32(word);
    memcpy(to, &word, sizeof word);
}

static inline void store_be64(void *to, uint64_t word) {
    store_le64(to, __builtin_bswap64(word));
}

/* These rotate a word to the right. */
static inline uint32_t ror32(uint32_t word, unsigned bits) {
    return word >> bits | word << (-bits & 31);
}

static inline uint64_t ror64(uint64_t word, unsigned bits) {
    return word >> bits | word << (-bits & 63);
}

#endif
