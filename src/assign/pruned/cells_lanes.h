/* The vector code with which cells are made. It never fuses a multiplication with an addition, and
 * each lane works on one cell alone, so every build gives the same bits. */
#ifndef CMILL_ASSIGN_PRUNED_CELLS_LANES_H
#define CMILL_ASSIGN_PRUNED_CELLS_LANES_H

#include "assign/products_lanes.h"
#include "assign/pruned/layout.h"

static void score_cells(float *scores, const float *const vectors[CENTROID_GRAIN],
                        const float *panels, size_t cell_count, size_t width) {
    for (size_t cell = 0; cell < cell_count; cell += TILE_ROWS) {
        const float *panel = panels + cell / CELL_GRAIN * CELL_GRAIN * width + cell % CELL_GRAIN;
        f32v sums[TILE_SUMS] = {0};
        for (size_t i = 0; i < width; i++, panel += CELL_GRAIN) {
            UNROLL
            for (size_t k = 0; k < TILE_SUMS; k++)
                sums[k] += f32v_splat(vectors[k / TILE_VECTORS][i]) *
                           f32v_load(panel + k % TILE_VECTORS * LANES32);
        }
        UNROLL
        for (size_t k = 0; k < TILE_SUMS; k++)
            f32v_store(scores + k / TILE_VECTORS * cell_count + cell + k % TILE_VECTORS * LANES32,
                       sums[k]);
    }
}

static size_t best_cell(const float *scores, size_t cell_count) {
    f32v highest = f32v_load(scores);
    for (size_t cell = LANES32; cell < cell_count; cell += LANES32)
        highest = f32v_max(highest, f32v_load(scores + cell));
    highest = f32v_splat(f32v_highest(highest));
    for (size_t cell = 0; cell < cell_count; cell += LANES32) {
        const uint32_t reaching = f32v_at_least(f32v_load(scores + cell), highest);
        if (reaching) return cell + (size_t)__builtin_ctz(reaching);
    }
    return 0;
}

static void mark_cells(uint64_t *bits, const float *scores, float best, const float *separations,
                       float limit, size_t cell_count) {
    for (size_t first = 0; first < cell_count; first += 64) {
        uint64_t too_far = 0;
        for (size_t i = 0; i < 64; i += LANES32) {
            const f32v gaps = best - f32v_load(scores + first + i);
            too_far |=
                (uint64_t)f32v_at_least(gaps * gaps, limit * f32v_load(separations + first + i))
                << i;
        }
        bits[first / 64] = ~too_far;
    }
}

#endif
