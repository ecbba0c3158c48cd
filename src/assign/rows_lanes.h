/* Prepares a vector of rows for a screen, one row in each lane. It transposes, scales, centres and
 * quantises them, and computes their factors of the error bound. Single letters are the symbols of
 * bound.h. */
#ifndef CMILL_ASSIGN_ROWS_LANES_H
#define CMILL_ASSIGN_ROWS_LANES_H

#include "assign/candidates_lanes.h"

/* The balance of the error bound (k). The bound is tightest where this equals the ratio of a row's
 * rounding error to its size, |e| / |Y|. A rounding error has a standard deviation of 0.29
 * quantisation steps. Elements have one of about 45 steps, or of 21 where 16-bit sums limit their
 * size. */
#ifdef DOT_IN_HALVES
#define BALANCE (0.29 / 21)
#else
#define BALANCE (0.29 / 45)
#endif

/* Returns how many elements a screen multiplies in one step, which takes 32 bits of a row and 32
 * bits of a centroid. */
ALWAYS_INLINE size_t step_elements(screen_kind kind) {
    return kind == SCREEN_BYTES ? 4 : kind == SCREEN_WORDS ? 2 : 1;
}

/* Returns how many 32-bit words a packed row has. With bytes, each segment starts with one extra
 * word: the sum that cancels the shift with which the centroids are stored. */
ALWAYS_INLINE size_t packed_steps(size_t width, screen_kind kind) {
    return padded_width(width) / step_elements(kind) +
           (kind == SCREEN_BYTES ? divide_up(width, SEGMENT) : 0);
}

/* Transposes 1 to LANES32 rows into `columns`, and adds zeros up to the padded width. Unused lanes
 * repeat the first row. Returns the bits of each row's largest magnitude. */
static inline i32v gather_rows(f32v *columns, const assign_batch *batch, const uint32_t *rows,
                               size_t count) {
    const size_t width = batch->codebook->width;
    const float *starts[LANES32];
    for (size_t lane = 0; lane < LANES32; lane++)
        starts[lane] = batch->rows + rows[lane < count ? lane : 0] * width;
    for (size_t at = 0; at + 4 <= width; at += 4) f32v_load_columns(columns + at, starts, at);
    for (size_t at = width / 4 * 4; at < padded_width(width); at++)
        for (size_t lane = 0; lane < LANES32; lane++)
            columns[at][lane] = at < width ? starts[lane][at] : 0;
    i32v largest = {0};
    for (size_t at = 0; at < width; at += 2)
        largest = i32v_max(largest,
                           i32v_max((i32v)f32v_abs(columns[at]), (i32v)f32v_abs(columns[at + 1])));
    return largest;
}

/* Returns the power of two that brings a magnitude near 1, or as near as a normal float can. The
 * magnitude is given as its bits. */
static inline f32v normalising_scale(i32v magnitude) {
    const f32v too_large = f32v_splat(0x1p126F);
    const f32v clamped = -f32v_max(-f32v_max((f32v)magnitude, f32v_splat(0x1p-126F)), -too_large);
    return (f32v)((254U << 23) - ((u32v)clamped & 0x7f800000));
}

/* Sizes of the rows after they are scaled by a power of two, and before they are stretched to X. */
typedef struct {
    f32v norm;
    f32v along;        /* the size of the part along the group's direction */
    f32v across;       /* the norm of the remainder */
    f32v longest_half; /* the largest norm of those of its elements that share a 16-bit sum */
    f32v largest;      /* the largest magnitude of its elements */
} row_measures;

ALWAYS_INLINE f32v sum_of_four(const f32v sums[4]) {
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Scales the active rows and clears the others, then subtracts each row's part along `direction`.
 * Each sum is split in four, so that the latencies of the additions overlap. */
static inline row_measures centre_rows(f32v *columns, const float *direction, size_t width,
                                       f32v scale, u32v active) {
    f32v alongs[4] = {0}, squares[4] = {0};
    for (size_t at = 0; at < width; at += 4) {
        UNROLL
        for (size_t i = 0; i < 4; i++) {
            const f32v x = (f32v)((u32v)columns[at + i] & active) * scale;
            columns[at + i] = x;
            alongs[i] = f32v_multiply_add(x, f32v_splat(direction[at + i]), alongs[i]);
            squares[i] = f32v_multiply_add(x, x, squares[i]);
        }
    }
    const f32v along = sum_of_four(alongs), back = -along;
    f32v across = {0}, half = {0};
    i32v largest = {0};
    for (size_t first = 0; first < width; first += SEGMENT) {
        f32v parts[4] = {0};
        for (size_t at = first; at < min_u64(first + SEGMENT, width); at += 4) {
            UNROLL
            for (size_t i = 0; i < 4; i++) {
                const f32v y =
                    f32v_multiply_add(back, f32v_splat(direction[at + i]), columns[at + i]);
                columns[at + i] = y;
                parts[i] = f32v_multiply_add(y, y, parts[i]);
                largest = i32v_max(largest, (i32v)f32v_abs(y));
            }
        }
        across += sum_of_four(parts);
        half = f32v_max(half, f32v_max(parts[0] + parts[1], parts[2] + parts[3]));
    }
    return (row_measures){.norm = f32v_sqrt(sum_of_four(squares)),
                          .along = along,
                          .across = f32v_sqrt(across),
                          .longest_half = f32v_sqrt(half),
                          .largest = (f32v)largest};
}

/* Returns the largest factor by which each row can be multiplied and still fit the screen's
 * integers. The last line limits it, to keep |X| in range for a row that lies along u, and to keep
 * the factor finite in a lane that is not active. */
ALWAYS_INLINE f32v choose_stretch(const row_measures *row, screen_kind kind) {
    f32v unit =
        kind == SCREEN_WORDS ? row->across * (1 / WORD_NORM) : row->largest * (1 / ROW_LEVELS);
#ifdef DOT_IN_HALVES
    if (kind == SCREEN_BYTES) unit = f32v_max(unit, row->longest_half * (1 / HALF_NORM_LIMIT));
#endif
    return 1 / f32v_max(unit, f32v_max(row->norm * 0x1p-27F, f32v_splat(0x1p-60F)));
}

/* Rounds one step's elements to integers (q), and returns them packed into 32 bits. Adds the
 * squares of the rounding errors (e) to `lost`. */
ALWAYS_INLINE u32v round_step(const f32v *columns, f32v stretch, f32v lost[2], screen_kind kind) {
    const unsigned bits = 32 / (unsigned)step_elements(kind);
    u32v packed = {0};
    UNROLL
    for (unsigned i = 0; i < step_elements(kind); i++) {
        const f32v y = columns[i] * stretch, shifted = y + ROUNDING_SHIFT;
        const f32v error = y - (shifted - ROUNDING_SHIFT);
        lost[i % 2] = f32v_multiply_add(error, error, lost[i % 2]);
        packed |= ((u32v)shifted & (UINT32_MAX >> (32 - bits))) << bits * i;
    }
    return packed;
}

/* Writes the rows as the screen reads them: packed_steps vectors, `stride` apart. Returns the norm
 * of each row's rounding error (e). */
ALWAYS_INLINE f32v pack_rows(u32v *packed, size_t stride, const f32v *columns, size_t width,
                             f32v stretch, screen_kind kind) {
    f32v lost[2] = {0};
#ifdef DOT_BYTE_LEVELS
    if (kind == SCREEN_BYTES) {
        for (size_t first = 0; first < width; first += SEGMENT) {
            u32v *opening = packed;
            byte_sums shifted_sum = {0};
            packed += stride;
            for (size_t at = first; at < min_u64(first + SEGMENT, width);
                 at += 4, packed += stride) {
                *packed = round_step(columns + at, stretch, lost, kind);
                shifted_sum =
                    dot_bytes(shifted_sum, u32v_splat(DOT_BYTE_SHIFT * 0x01010101U), *packed);
            }
            *opening = (u32v)(-shifted_sum);
        }
        return f32v_sqrt(lost[0] + lost[1]);
    }
#endif
    for (size_t at = 0; at < width; at += step_elements(kind), packed += stride)
        *packed = kind == SCREEN_WORDS ? round_step(columns + at, stretch, lost, kind)
                                       : (u32v)(columns[at] * stretch);
    return f32v_sqrt(lost[0] + lost[1]);
}

/* Returns each row's factor of the radius (R), from the norms of the scaled row (X), of its part
 * across the direction (Y), and of its rounding error (e). */
ALWAYS_INLINE f32v row_radius(f32v whole, f32v across, f32v lost, size_t width, screen_kind kind) {
    const f32v error = lost + across * screen_error(width, kind) + whole * ROUNDING_SLACK;
    const f32v balanced = error * (float)(1 / BALANCE);
    return RADIUS_MARGIN * (kind == SCREEN_BYTES ? f32v_max(across, balanced) : balanced);
}

/* Prepares up to LANES32 rows for a screen: resets `self`, and writes the rows to `packed`.
 * `columns` is scratch, with room for the padded width. */
ALWAYS_INLINE void prepare_rows(row_lanes *self, u32v *packed, size_t stride, f32v *columns,
                                const assign_batch *batch, const uint32_t *rows, size_t count,
                                screen_kind kind) {
    const size_t width = batch->codebook->screened_width, padded = padded_width(width);
    if (count == 0) {
        start_rows(self, batch, rows, count, (i32v){0});
        self->along = self->radius = self->bias_factor = f32v_splat(0);
        for (size_t i = 0; i < packed_steps(width, kind); i++) packed[i * stride] = u32v_splat(0);
        return;
    }
    const i32v largest = gather_rows(columns, batch, rows, count);
    const u32v active = start_rows(self, batch, rows, count, largest);
    const f32v scale = normalising_scale(largest & (i32v)active);
    f32v bias_factor = {0};
    const bool has_bias = width < batch->codebook->width;
    if (has_bias) {
        bias_factor = (f32v)((u32v)columns[width] & active) * scale;
        columns[width] = f32v_splat(0);
    }
    row_measures row = centre_rows(columns, batch->group->direction, padded, scale, active);
    if (has_bias) row.norm = f32v_sqrt(row.norm * row.norm + bias_factor * bias_factor);
    const f32v stretch = choose_stretch(&row, kind);
    const f32v lost = pack_rows(packed, stride, columns, padded, stretch, kind);
    self->along = row.along * stretch;
    self->bias_factor = bias_factor * stretch;
    self->radius = row_radius(row.norm * stretch, row.across * stretch, lost, width, kind);
    for (size_t lane = 0; lane < count; lane++)
        self->bests[lane].row_norm = (double)(RADIUS_MARGIN * row.norm[lane]) / scale[lane];
}

#endif
