/* The screen for a few centroids, where preparing a row would cost more than it saved. Here the
 * centroids lie in the lanes, and rows are read as they are. The letters are those of
 * plain_bound.h. */
#ifndef CMILL_ASSIGN_FEW_LANES_H
#define CMILL_ASSIGN_FEW_LANES_H

#include "assign/plain_bound.h"
#include "assign/products_lanes.h"

enum {
    /* Rows that meet one panel before the next is fetched. */
    BLOCK_ROWS = 4 * CENTROID_GRAIN,
    /* Scoring more of them costs more than scoring all by tiles. */
    MAX_CANDIDATES = 12,
};

typedef struct {
    f32v vectors[BLOCK_ROWS][FEW_CENTROIDS / LANES32];
} block_scores;

/* S, for CENTROID_GRAIN rows and one panel. */
NEVER_INLINE void score_panel(f32v (*scores)[FEW_CENTROIDS / LANES32], size_t first_vector,
                              const float *const rows[CENTROID_GRAIN], const f32v *panel,
                              size_t width) {
    f32v sums[CENTROID_GRAIN][TILE_VECTORS] = {0};
    size_t i = 0;
    do {
        UNROLL
        for (size_t r = 0; r < CENTROID_GRAIN; r++) {
            const f32v element = f32v_splat(rows[r][i]);
            UNROLL
            for (size_t v = 0; v < TILE_VECTORS; v++)
                sums[r][v] = f32v_multiply_add(panel[v], element, sums[r][v]);
        }
        panel += TILE_VECTORS;
    } while (++i < width);
    UNROLL
    for (size_t k = 0; k < TILE_SUMS; k++)
        scores[k / TILE_VECTORS][first_vector + k % TILE_VECTORS] =
            sums[k / TILE_VECTORS][k % TILE_VECTORS];
}

/* `radius` is R, or a little more. Returns NO_LEADER if too many come close. */
static inline uint32_t pick_winner(const cmill_plaid_codebook *codebook, const float *row,
                                   const f32v *scores, float radius) {
    const size_t vectors = divide_up(codebook->entry_count, LANES32);
    const float *radii = codebook->plain_radii;
    f32v floors = f32v_splat(-INFINITY);
    for (size_t v = 0; v < vectors; v++)
        floors = f32v_max(floors, f32v_multiply_add(f32v_splat(-radius),
                                                    f32v_load(radii + v * LANES32), scores[v]));
    const f32v floor = f32v_splat(f32v_highest(floors));
    uint64_t reaching[FEW_CENTROIDS / 64] = {0};
    for (size_t v = 0; v < vectors; v++) {
        const f32v ceiling =
            f32v_multiply_add(f32v_splat(radius), f32v_load(radii + v * LANES32), scores[v]);
        reaching[v * LANES32 / 64] |= (uint64_t)f32v_at_least(ceiling, floor) << v * LANES32 % 64;
    }
    int candidates = 0;
    for (size_t word = 0; word < COUNT_OF(reaching); word++) {
        const size_t entries = codebook->entry_count - min_u64(codebook->entry_count, word * 64);
        if (entries < 64) reaching[word] &= ((uint64_t)1 << entries) - 1;
        candidates += __builtin_popcountll(reaching[word]);
    }
    if (candidates > MAX_CANDIDATES) return NO_LEADER;
    contest best = open_contest(row);
    best.row_norm = radius;
    for (size_t word = 0; word < COUNT_OF(reaching); word++)
        for (uint64_t bits = reaching[word]; bits; bits &= bits - 1) {
            const size_t entry = word * 64 + (size_t)__builtin_ctzll(bits);
            enter_contest(&best, codebook, codebook->codes[entry]);
        }
    return best.leader;
}

/* Leaves the rows that are too long or short for the bound, and those it cannot narrow down. */
static cmill_status screen_few(assign_batch *batch) {
    const cmill_plaid_codebook *codebook = batch->codebook;
    const size_t width = codebook->width, count = batch->pending_count;
    block_scores *scores = batch->scratch;
    batch->pending_count = 0;
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        const size_t taken = min_u64(BLOCK_ROWS, count - first);
        const float *rows[BLOCK_ROWS];
        float norms[BLOCK_ROWS]; /* within 0.3%, unless they are outside what the bound allows */
        for (size_t r = 0; r < BLOCK_ROWS; r++)
            rows[r] = batch->rows + batch->pending[first + (r < taken ? r : 0)] * width;
        for (size_t r = 0; r < taken; r++) norms[r] = sqrtf(rough_dot(rows[r], rows[r], width));
        for (size_t entry = 0; entry < codebook->entry_count; entry += TILE_ROWS)
            for (size_t r = 0; r < taken; r += CENTROID_GRAIN)
                score_panel(scores->vectors + r, entry / LANES32, rows + r,
                            (const void *)(codebook->panels + entry * width), width);
        for (size_t r = 0; r < taken; r++) {
            const uint32_t row = batch->pending[first + r];
            const uint32_t code =
                plain_bound_holds(norms[r] / 2) && plain_bound_holds(norms[r] * 2)
                    ? pick_winner(codebook, rows[r], scores->vectors[r], RADIUS_MARGIN * norms[r])
                    : NO_LEADER;
            if (code != NO_LEADER)
                batch->codes[row] = code;
            else
                batch->pending[batch->pending_count++] = row;
        }
    }
    return CMILL_OK;
}

#endif
