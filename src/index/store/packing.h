/* The format of packed residuals, and the plain way to decode them.
 *
 * Each element of a residual is stored as the number of its bucket, in 1, 2, 4 or 8 bits. The
 * elements fill each byte from its highest bit down, but each number is written with its lowest bit
 * first. A row fills whole bytes, so adjacent rows form one stream. */
#ifndef CMILL_INDEX_STORE_PACKING_H
#define CMILL_INDEX_STORE_PACKING_H

#include "checkmill/plaid_index.h"

/* Returns the bytes that this many elements take when they are packed. */
static inline size_t packed_size(size_t elements, uint32_t nbits) {
    return elements * nbits / 8;
}

/* Fails unless `nbits` is 1, 2, 4 or 8 and a row fills whole bytes. */
cmill_status cmill_packing_check(uint64_t nbits, size_t width, cmill_error *error);

/* Tables that turn packed bits into the weights of their buckets. */
typedef struct {
    uint32_t nbits;
    float weights[256 * 8]; /* for each value of a byte, the weights of its 8 / nbits elements */
    float by_bits[16];      /* with 4 bits, the weight for each value of half a byte */
} unpacker;

/* Fills the tables from the 2^nbits weights of the buckets. */
void cmill_unpacker_fill(unpacker *self, uint32_t nbits, const float *weights);

/* Writes to `row` the token that a centroid and a packed residual stand for, at unit length. */
void cmill_decode_row(const unpacker *self, const float *centroid, const uint8_t *packed,
                      size_t width, float *row);

/* A decoded token is divided by its length, or by this if that is more. */
#define SHORTEST_TOKEN 1e-12F

#endif
