/* Residuals as bits. Elements fill each byte from its top, but each writes its bucket's number
 * lowest bit first. A row fills whole bytes, so adjacent rows are one stream. */
#ifndef CMILL_INDEX_STORE_PACKING_H
#define CMILL_INDEX_STORE_PACKING_H

#include "checkmill/plaid_index.h"

static inline size_t packed_size(size_t elements, uint32_t nbits) {
    return elements * nbits / 8;
}

/* Fails unless `nbits` is 1, 2, 4 or 8 and a row fills whole bytes. */
cmill_status cmill_packing_check(uint64_t nbits, size_t width, cmill_error *error);

typedef struct {
    uint32_t nbits;
    float weights[256 * 8]; /* for each byte, those of its 8 / nbits elements */
    float by_bits[16];      /* with 4 bits: for each half of a byte */
} unpacker;

void cmill_unpacker_fill(unpacker *self, uint32_t nbits, const float *weights);

/* The token that a centroid and a packed row stand for, at unit length. */
void cmill_decode_row(const unpacker *self, const float *centroid, const uint8_t *packed,
                      size_t width, float *row);

/* A decoded token is divided by its length, or by this if that is more. */
#define SHORTEST_TOKEN 1e-12F

#endif
