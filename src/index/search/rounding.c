/* Rounds centroids and query tokens to bytes, each on the largest scale that keeps to the limits
 * in kernel_types.h. */
#include "index/search/rounding.h"

#include "index/tokens.h"

#include <math.h>
#include <stdlib.h>

float cmill_largest_magnitude(const float *values, size_t count) {
    /* Magnitudes are ordered as their bits are, and a maximum of integers vectorises. */
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t bits = (int32_t)(load_le32(&values[i]) & INT32_MAX);
        largest = bits > largest ? bits : largest;
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

/* Smaller magnitudes are treated as zeros, since the scale for them would overflow a float. */
#define SMALLEST_ROUNDED 1e-35F

/* ---- Rows ---- */

static const float *chosen_row(chosen_rows rows, size_t i) {
    return rows.table + rows.numbers[i] * rows.width;
}

static void find_mean(chosen_rows rows, float *restrict mean) {
    memset(mean, 0, rows.width * sizeof *mean);
    for (size_t r = 0; r < rows.count; r++)
        for (size_t i = 0; i < rows.width; i++) mean[i] += chosen_row(rows, r)[i];
    for (size_t i = 0; i < rows.width; i++) mean[i] /= (float)max_u64(rows.count, 1);
}

/* Returns the scale at which the centred rows just fit, with some room for rounding. */
static float scale_of_rows(chosen_rows rows, const float *mean, float *restrict centred) {
    double longest = 0;
    float largest = 0;
    for (size_t r = 0; r < rows.count; r++) {
        for (size_t i = 0; i < rows.width; i++) centred[i] = chosen_row(rows, r)[i] - mean[i];
        longest = fmax(longest, cmill_row_length(centred, rows.width));
        largest = fmaxf(largest, cmill_largest_magnitude(centred, rows.width));
    }
    if (largest < SMALLEST_ROUNDED) return 0;
    return (float)fmin(0.98 * (double)MAX_ROW_LENGTH / longest, INT8_MAX / (double)largest);
}

/* Returns false, with the table half written, if rounding has made a row too long. */
static bool try_scale(chosen_rows rows, const float *mean, float scale, uint8_t offset,
                      uint8_t *restrict to) {
    for (size_t r = 0; r < rows.count; r++) {
        const float *row = chosen_row(rows, r);
        uint8_t *bytes = to + r * byte_stride(rows.width);
        int32_t square = 0;
        for (size_t i = 0; i < rows.width; i++) {
            const int16_t element = (int16_t)round_to_integer((row[i] - mean[i]) * scale);
            bytes[i] = (uint8_t)(element + offset);
            square += element * element;
        }
        if (square > MAX_ROW_LENGTH * MAX_ROW_LENGTH) return false;
    }
    return true;
}

void cmill_round_rows(const search_kernel *kernel, chosen_rows rows, float *scratch, uint8_t *to) {
    float *mean = scratch;
    find_mean(rows, mean);
    float scale = scale_of_rows(rows, mean, scratch + rows.width);
    while (!try_scale(rows, mean, scale, kernel->row_offset, to)) scale *= 0.9F;
}

/* ---- Query tokens ---- */

/* The squared lengths of the two halves of a token that kernel_types.h describes. */
typedef struct {
    int32_t first, second;
} half_squares;

static half_squares round_token(int8_t *restrict bytes, const float *token, size_t width,
                                float scale) {
    memset(bytes + byte_stride(width) - 4, 0, 4);
    for (size_t i = 0; i < width; i++) bytes[i] = (int8_t)round_to_integer(token[i] * scale);
    half_squares squares = {0};
    for (size_t i = 0; i < width; i += 4) {
        squares.first += bytes[i] * bytes[i] + bytes[i + 1] * bytes[i + 1];
        squares.second += bytes[i + 2] * bytes[i + 2] + bytes[i + 3] * bytes[i + 3];
    }
    return squares;
}

double cmill_block_add_token(byte_block *block, const float *token, size_t width, int8_t *scratch) {
    const size_t lane = block->count++;
    block->scales[lane] = 0;
    const float largest = cmill_largest_magnitude(token, width);
    if (largest < SMALLEST_ROUNDED) return 0;

    /* The first scale would do if the token's halves were equally long. */
    const double length = cmill_row_length(token, width);
    double scale = fmin((double)MAX_QUERY_ELEMENT / (double)largest,
                        1.3 * (double)MAX_QUERY_HALF_LENGTH / length);
    half_squares squares;
    for (;;) {
        squares = round_token(scratch, token, width, (float)scale);
        const int32_t longer = squares.first > squares.second ? squares.first : squares.second;
        if (longer <= (double)MAX_QUERY_HALF_LENGTH * (double)MAX_QUERY_HALF_LENGTH) break;
        scale *= 0.98 * (double)MAX_QUERY_HALF_LENGTH / sqrt(longer);
    }
    for (size_t i = 0; i < width; i += 4)
        memcpy(block->elements + i * BYTE_BLOCK_TOKENS + 4 * lane, scratch + i, 4);

    const double rounded_length = sqrt(squares.first + squares.second);
    if (rounded_length > 0) block->scales[lane] = (float)(length / rounded_length);
    return rounded_length;
}
