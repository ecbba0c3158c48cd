/* Reads the x and y of one line of a piece as doubles, for the code that takes a sample at a time.
 *
 * With an even step, x is the number of the row. If x holds 64-bit integers, it is the distance
 * from the line's first x, so that no digit of a step is lost. */
#ifndef CMILL_INTEGRATE_COORDINATES_H
#define CMILL_INTEGRATE_COORDINATES_H

#include "base/bytes.h"
#include "base/element.h"
#include "integrate/spacing.h"

enum { CHUNK_SAMPLES = 256 };

typedef struct {
    double x[CHUNK_SAMPLES], y[CHUNK_SAMPLES];
    size_t count;
    double
        x_rounding; /* the most by which storing an x can have changed it, relative to its size */
} sample_chunk;

/* Returns how far an x of 64-bit integers lies from the one whose bits are `origin`. */
static inline double wide_distance(sample_view x, size_t row, size_t line, uint64_t origin) {
    /* Adding the bias maps signed integers to unsigned ones in the same order. */
    const uint64_t bias = x.type == CMILL_I64 ? (uint64_t)1 << 63 : 0;
    const uint64_t from = origin + bias, to = load_le64(sample_at(x, row, line)) + bias;
    return to >= from ? (double)(to - from) : -(double)(from - to);
}

/* Reads a chunk's x from the piece's `row` on. *origin holds the bits of the line's first x. It is
 * set when that is read, and must be kept for the line's later chunks. */
static inline void read_x_of_chunk(const line_piece *piece, size_t line, size_t row,
                                   uint64_t *origin, sample_chunk *chunk) {
    const size_t count = chunk->count = min_u64(piece->rows - row, CHUNK_SAMPLES);
    const sample_view x = piece->x;
    chunk->x_rounding = x.data && x.type == CMILL_F32   ? 0x1p-24
                        : x.data && x.type == CMILL_F16 ? 0x1p-11
                                                        : 0x1p-52;
    if (!x.data) {
        for (size_t i = 0; i < count; i++) chunk->x[i] = (double)(piece->first_row + row + i);
    } else if (!is_wide_integer(x.type)) {
        cmill_elements_to_f64(chunk->x, sample_at(x, row, line), x.type, x.row_stride, count);
    } else {
        if (piece->first_row + row == 0) *origin = load_le64(sample_at(x, 0, line));
        for (size_t i = 0; i < count; i++) chunk->x[i] = wide_distance(x, row + i, line, *origin);
    }
}

/* Reads both x and y in the same way. */
static inline void read_chunk(const line_piece *piece, size_t line, size_t row, uint64_t *origin,
                              sample_chunk *chunk) {
    read_x_of_chunk(piece, line, row, origin, chunk);
    const sample_view y = piece->y;
    cmill_elements_to_f64(chunk->y, sample_at(y, row, line), y.type, y.row_stride, chunk->count);
}

/* Returns the number that read_chunk subtracts from an x of this type. */
static inline double origin_of(cmill_type type, uint64_t origin) {
    if (type == CMILL_I64) return (double)(int64_t)origin;
    return type == CMILL_U64 ? (double)origin : 0;
}

/* Returns what a whole number loses when it is rounded to float64. */
static inline double rounding_loss(int64_t number) {
    const int64_t low = number % 4096;
    return ((double)(number - low) - (double)number) + (double)low;
}

#endif
