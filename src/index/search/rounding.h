/* Rounds float32 vectors to the bytes that the search's kernel multiplies. */
#ifndef CMILL_INDEX_SEARCH_ROUNDING_H
#define CMILL_INDEX_SEARCH_ROUNDING_H

#include "index/search/kernel.h"

/* Returns the bytes from one rounded row to the next. They are multiplied four at a time. */
static inline size_t byte_stride(size_t width) {
    return round_up(width, 4);
}

/* Returns the size of a table of rounded rows, with the spare room that the kernel needs. */
static inline size_t byte_table_size(size_t count, size_t width) {
    return (count + SPARE_ROWS) * byte_stride(width) + SPARE_BYTES;
}

/* The mean square of an error that is uniform between -0.5 and 0.5. */
#define ROUNDING_VARIANCE (1.0 / 12)

/* Rounds to the nearest whole number, for a magnitude below 2^22. Adding the constant pushes the
 * fraction out of the float. Unlike lrintf, this vectorises on every compiler. */
static inline int32_t round_to_integer(float value) {
    return (int32_t)(value + 0x1.8p23F - 0x1.8p23F);
}

/* Returns the greatest magnitude among finite values. */
float cmill_largest_magnitude(const float *values, size_t count);

/* Some rows of a float32 table. */
typedef struct {
    const float *table;
    size_t width;
    const uint32_t *numbers; /* the rows' places in the table */
    size_t count;
} chosen_rows;

/* Writes rows for the kernel's score_rows to a zeroed table. They lose their mean first, which
 * changes all of a query token's scores alike, and leaves the bytes' precision for the differences.
 * `scratch` has room for two rows of floats. */
void cmill_round_rows(const search_kernel *kernel, chosen_rows rows, float *scratch, uint8_t *to);

/* Rounds a token, and adds it to a block whose elements started as zeros. `scratch` has room for
 * byte_stride(width) bytes. Returns the Euclidean length of the rounded token. That is 0 only if
 * its elements are zeros, or too small to be scaled. */
double cmill_block_add_token(byte_block *block, const float *token, size_t width, int8_t *scratch);

#endif
