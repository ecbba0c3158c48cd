/* Centres a centroid, quantises it to bytes, and computes its terms of the error bound. Single
 * letters are the symbols of bound.h. */
#include "assign/quantise.h"

#include "assign/bound.h"
#include "base/bytes.h"

static float largest_magnitude(const float *values, size_t count) {
    /* Magnitudes are compared by their bits, which are in the same order as the floats. The
     * compiler vectorises that, but not a maximum of floats. */
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t magnitude = (int32_t)(load_le32(values + i) & INT32_MAX);
        largest = magnitude > largest ? magnitude : largest;
    }
    float value;
    memcpy(&value, &largest, sizeof value);
    return value;
}

/* Returns the largest norm of any set of elements that share a 16-bit sum (a half, in bound.h). It
 * works in multiples of `unit`, so that the squares stay in range. */
static float longest_half(const float *values, size_t count, float unit) {
    const float per_unit = 1 / unit;
    float longest = 0;
    for (size_t first = 0; first < count; first += SEGMENT) {
        float squares[4] = {0};
        for (size_t i = first; i < min_u64(first + SEGMENT, count); i += 4)
            for (size_t k = 0; k < 4; k++)
                squares[k] += values[i + k] * per_unit * (values[i + k] * per_unit);
        longest = fmaxf(longest, fmaxf(squares[0] + squares[1], squares[2] + squares[3]));
    }
    return sqrtf(longest);
}

/* Returns the smallest quantisation step (t) at which a centred centroid fits the format. */
static float byte_step(const float *centred, size_t count, const byte_format *format) {
    const float step = fmaxf(largest_magnitude(centred, count), MIN_LENGTH) / (float)format->levels;
    if (!format->in_halves) return step;
    return step * fmaxf(1, longest_half(centred, count, step) / HALF_NORM_LIMIT);
}

/* Quantises `values` (z) and stores the bytes (p) in their places within a tile. Each value is
 * replaced by its rounding error (f). */
static void round_to_bytes(uint8_t *restrict bytes, float *restrict values, size_t count,
                           float step, int shift) {
    const float steps_per_unit = 1 / step;
    for (size_t first = 0; first < count; first += SEGMENT) {
        const size_t taken = min_u64(SEGMENT, count - first);
        uint8_t in_order[SEGMENT];
        for (size_t i = 0; i < taken; i++) {
            const float rounded =
                values[first + i] * steps_per_unit + ROUNDING_SHIFT - ROUNDING_SHIFT;
            in_order[i] = (uint8_t)((int)rounded + shift);
            values[first + i] -= rounded * step;
        }
        for (size_t i = 0; i < taken; i += 4)
            memcpy(bytes + (first + i) * CENTROID_GRAIN, in_order + i, 4);
    }
}

double cmill_quantise_entry(const cmill_plaid_codebook *codebook, const centroid_group *group,
                            size_t entry, float *scratch) {
    const assign_kernel *kernel = codebook->kernel;
    const size_t width = codebook->width, screened = codebook->screened_width;
    const size_t padded = padded_width(screened);
    const uint32_t code = group->codes[entry];
    centre_centroid(scratch, codebook, code, group->centre, width);
    const double centred_norm = sqrt(kernel->dot(scratch, scratch, width));
    const double along = kernel->dot(scratch, group->direction, width);
    const float bias = screened < width ? scratch[screened] : 0;
    for (size_t i = screened; i < padded; i++) scratch[i] = 0;

    const size_t in_tile = entry % CENTROID_GRAIN;
    const float step = byte_step(scratch, padded, &kernel->bytes);
    round_to_bytes(group->bytes + (entry - in_tile) * padded + 4 * in_tile, scratch, padded, step,
                   kernel->bytes.shift);
    const double lost_norm = sqrt(kernel->dot(scratch, scratch, screened));
    group->terms[entry] = (centroid_terms){
        .byte_step = step,
        .word_step = (float)(fmax(centred_norm, MIN_LENGTH) / WORD_NORM),
        .along = (float)along,
        .bias = bias,
        .radius = centroid_radius(codebook->scale * codebook->norms[code], centred_norm, lost_norm,
                                  width, kernel->bytes.balance)};
    return centred_norm;
}
