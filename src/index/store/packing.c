/* Checks that a width can be packed, and decodes packed residuals one row at a time. */
#include "index/store/packing.h"

#include "index/tokens.h"

#include <inttypes.h>
#include <math.h>

static const char *bits_that_fit(size_t width) {
    if (width % 2 != 0) return "8";
    return width % 4 != 0 ? "4 or 8" : "2, 4 or 8";
}

cmill_status cmill_packing_check(uint64_t nbits, size_t width, cmill_error *error) {
    if (nbits != 1 && nbits != 2 && nbits != 4 && nbits != 8)
        return FAIL_INPUT(error, "nbits is %" PRIu64 "; give 1, 2, 4 or 8", nbits);
    if (width * nbits % 8 == 0) return CMILL_OK;
    return FAIL_INPUT(error,
                      "rows of width %zu do not fill whole bytes with nbits %" PRIu64
                      "; give nbits %s, or pad the rows with zeros",
                      width, nbits, bits_that_fit(width));
}

static uint32_t reverse_bits(uint32_t value, uint32_t nbits) {
    uint32_t reversed = 0;
    for (uint32_t bit = 0; bit < nbits; bit++) reversed |= (value >> bit & 1) << (nbits - 1 - bit);
    return reversed;
}

void cmill_unpacker_fill(unpacker *self, uint32_t nbits, const float *weights) {
    self->nbits = nbits;
    if (nbits == 4)
        for (uint32_t bits = 0; bits < 16; bits++)
            self->by_bits[bits] = weights[reverse_bits(bits, 4)];
    float *to = self->weights;
    for (uint32_t byte = 0; byte < 256; byte++)
        for (uint32_t used = nbits; used <= 8; used += nbits)
            *to++ = weights[reverse_bits(byte >> (8 - used), nbits)];
}

void cmill_decode_row(const unpacker *self, const float *centroid, const uint8_t *packed,
                      size_t width, float *row) {
    const size_t per_byte = 8 / self->nbits;
    for (size_t first = 0; first < width; first += per_byte, packed++) {
        const float *weights = self->weights + *packed * per_byte;
        for (size_t i = 0; i < per_byte; i++) row[first + i] = centroid[first + i] + weights[i];
    }
    const double scale = 1 / fmax(cmill_row_length(row, width), SHORTEST_TOKEN);
    for (size_t i = 0; i < width; i++) row[i] = (float)(row[i] * scale);
}
