/* A piece is a rectangle of samples: some consecutive rows of some consecutive lines. Arrays, files
 * and pushed samples are all cut into pieces, so the code that sums them does not know where they
 * came from. A line is a 1-D slice of the array along the axis of integration, and plan.h defines
 * the other terms. */
#ifndef CMILL_INTEGRATE_PIECE_H
#define CMILL_INTEGRATE_PIECE_H

#include "integrate/findings.h"

#include <math.h>

/* The place and layout of a piece's y or x in memory. */
typedef struct {
    const char *data; /* NULL if there is none */
    cmill_type type;
    int64_t row_stride, line_stride; /* bytes */
} sample_view;

typedef struct {
    size_t first_line, lines; /* counted among the lines whose sums are being kept */
    uint64_t first_row;       /* 0 resets the lines' sums */
    size_t rows;
    sample_view y, x;

    /* The position of the piece's first sample, and how much it grows with each row and each
     * line. */
    uint64_t position, row_step, line_step;
    /* Where the running integral of the first sample goes, or NULL. If an earlier piece left its
     * last row unfinished, that row is written just before this one. Rows are `running_row_step`
     * elements apart, and lines are `line_step` apart. */
    double *running;
    int64_t running_row_step;
} line_piece;

/* Returns the address of one sample. */
static inline const char *sample_at(sample_view view, size_t row, size_t line) {
    return view.data + (int64_t)row * view.row_stride + (int64_t)line * view.line_stride;
}

/* Returns the part of `whole` that starts at its `row` and `line`, and has at most `rows` rows and
 * `lines` lines. */
static inline line_piece part_of_piece(const line_piece *whole, size_t row, size_t rows,
                                       size_t line, size_t lines) {
    line_piece part = *whole;
    part.first_line += line;
    part.lines = min_u64(lines, whole->lines - line);
    part.first_row += row;
    part.rows = min_u64(rows, whole->rows - row);
    if (part.y.data) part.y.data = sample_at(whole->y, row, line);
    if (part.x.data) part.x.data = sample_at(whole->x, row, line);
    part.position += row * whole->row_step + line * whole->line_step;
    if (part.running)
        part.running += (int64_t)row * whole->running_row_step + (int64_t)(line * whole->line_step);
    return part;
}

/* Returns the position of one of a piece's samples. `row` may be negative, for a sample before the
 * piece. */
static inline uint64_t position_in(const line_piece *piece, int64_t row, size_t line) {
    return piece->position + (uint64_t)row * piece->row_step + line * piece->line_step;
}

/* The arrays that get each line's integral and error estimate, `step` elements apart. */
typedef struct {
    double *values, *estimates; /* either may be NULL */
    uint64_t step;
    double *omitted; /* it may be NULL too, and only summing by intervals fills it */
} line_results;

/* Returns `results` advanced by `offset` elements. */
static inline line_results results_from(line_results results, uint64_t offset) {
    if (results.values) results.values += offset;
    if (results.estimates) results.estimates += offset;
    if (results.omitted) results.omitted += offset;
    return results;
}

/* Stores one line's integral and error estimate, and adds them to the summary in `found`. */
static inline void store_result(line_results results, size_t line, double value, double estimate,
                                findings *found) {
    if (results.values) results.values[line * results.step] = value;
    if (results.estimates) results.estimates[line * results.step] = estimate;
    found->last_value = value;
    found->has_nonfinite_value |= !isfinite(value);
    if (estimate > found->largest_estimate || isnan(found->largest_estimate))
        found->largest_estimate = estimate;
}

#endif
