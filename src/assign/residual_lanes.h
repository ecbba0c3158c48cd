/* The kernel's functions that convert rows from float16, and that compute residuals. */
#ifndef CMILL_ASSIGN_RESIDUAL_LANES_H
#define CMILL_ASSIGN_RESIDUAL_LANES_H

#include "assign/codebook_layout.h"
#include "base/element.h"
#include "simd/lanes.h"

static void widen(float *restrict to, const uint16_t *restrict halves, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = half_to_float(halves[i]);
}

static void subtract_centroids(float *to, const float *rows, const int64_t *codes, size_t count,
                               const cmill_plaid_codebook *codebook) {
    /* Neither a large codebook nor rows that were staged for a GPU are in the nearest caches, so
     * both are prefetched. */
    enum { ROWS_AHEAD = 8 };
    const size_t width = codebook->width;
    for (size_t row = 0; row < count; row++) {
        const float *centroid = centroid_of(codebook, (size_t)codes[row]);
        const float *later =
            centroid_of(codebook, (size_t)codes[min_u64(row + ROWS_AHEAD, count - 1)]);
        size_t i = 0;
        for (; i + LANES32 <= width; i += LANES32) {
            prefetch_to_l1(later, i * sizeof *later);
            prefetch_to_l1(rows, (ROWS_AHEAD * width + i) * sizeof *rows);
            f32v_store(to + i, f32v_load(rows + i) - f32v_load(centroid + i));
        }
        for (; i < width; i++) to[i] = rows[i] - centroid[i];
        rows += width;
        to += width;
    }
}

#endif
