/* Some rows of some lines, wherever they lie. A row has the next sample of each line. */
#ifndef CMILL_INTEGRATE_PIECE_H
#define CMILL_INTEGRATE_PIECE_H

#include "integrate/findings.h"

#include <math.h>

typedef struct {
    const char *data; /* NULL if there is none */
    cmill_type type;
    int64_t row_stride, line_stride; /* bytes */
} sample_view;

typedef struct {
    size_t first_line, lines; /* among those whose sums are kept */
    uint64_t first_row;       /* 0 starts the lines afresh */
    size_t rows;
    sample_view y, x;

    /* Of the first sample among all, and how it grows. */
    uint64_t position, row_step, line_step;
    /* The first sample's place, or NULL. What was held back goes in the row before. Lines are
     * `line_step` apart. */
    double *running;
    int64_t running_row_step;
} line_piece;

static inline const char *sample_at(sample_view view, size_t row, size_t line) {
    return view.data + (int64_t)row * view.row_stride + (int64_t)line * view.line_stride;
}

static inline line_piece part_of_piece(const line_piece *whole, size_t row, size_t rows,
                                       size_t line, size_t lines) {
    line_piece part = *whole;
    part.first_line += line, part.lines = min_u64(lines, whole->lines - line);
    part.first_row += row, part.rows = min_u64(rows, whole->rows - row);
    if (part.y.data) part.y.data = sample_at(whole->y, row, line);
    if (part.x.data) part.x.data = sample_at(whole->x, row, line);
    part.position += row * whole->row_step + line * whole->line_step;
    if (part.running)
        part.running += (int64_t)row * whole->running_row_step + (int64_t)(line * whole->line_step);
    return part;
}

/* `row` may be negative. */
static inline uint64_t position_in(const line_piece *piece, int64_t row, size_t line) {
    return piece->position + (uint64_t)row * piece->row_step + line * piece->line_step;
}

typedef struct {
    double *values, *estimates; /* either may be NULL */
    uint64_t step;
} line_results;

static inline line_results results_from(line_results results, uint64_t offset) {
    if (results.values) results.values += offset;
    if (results.estimates) results.estimates += offset;
    return results;
}

static inline void give_result(line_results results, size_t line, double value, double estimate,
                               findings *found) {
    if (results.values) results.values[line * results.step] = value;
    if (results.estimates) results.estimates[line * results.step] = estimate;
    found->last_value = value;
    found->has_nonfinite_value |= !isfinite(value);
    if (estimate > found->largest_estimate || isnan(found->largest_estimate))
        found->largest_estimate = estimate;
}

#endif
