/* The screen for a codebook of few centroids, where quantising a row would cost more than it saves.
 * Unlike the other screens, it has a centroid in each lane, and reads the rows as they are. Its
 * error bound and its single letters are those of plain_bound.h. */
#ifndef CMILL_ASSIGN_FEW_LANES_H
#define CMILL_ASSIGN_FEW_LANES_H

#include "assign/plain_bound.h"
#include "assign/products_lanes.h"

enum {
    /* This many rows are multiplied by one panel before the next panel is fetched. */
    BLOCK_ROWS = 4 * CENTROID_GRAIN,
    /* Scoring more candidates than this costs more than scoring every centroid with score_tiles. */
    MAX_CANDIDATES = 12,
};

typedef struct {
    f32v vectors[BLOCK_ROWS][FEW_CENTROIDS / LANES32];
} block_scores;

/* Writes the float32 scores (S) of CENTROID_GRAIN rows with the centroids of one panel. */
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

/* Returns a row's code, given its float32 scores with every entry, or NO_BEST if it has too many
 * candidates. `radius` is the row's length (R), or a little more. */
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
        /* Clear the bits of the copies that fill up the last panel. */
        const size_t entries = codebook->entry_count - min_u64(codebook->entry_count, word * 64);
        if (entries < 64) reaching[word] &= ((uint64_t)1 << entries) - 1;
        candidates += __builtin_popcountll(reaching[word]);
    }
    if (candidates > MAX_CANDIDATES) return NO_BEST;
    best_so_far best = no_best_yet(row);
    best.row_norm = radius;
    for (size_t word = 0; word < COUNT_OF(reaching); word++)
        for (uint64_t bits = reaching[word]; bits; bits &= bits - 1) {
            const size_t entry = word * 64 + (size_t)__builtin_ctzll(bits);
            consider_candidate(&best, codebook, codebook->codes[entry]);
        }
    return best.code;
}

/* Assigns the pending rows, except for those that are too long or too short for the bound, and
 * those that have too many candidates. */
static cmill_status screen_few(assign_batch *batch) {
    const cmill_plaid_codebook *codebook = batch->codebook;
    const size_t width = codebook->width, count = batch->pending_count;
    block_scores *scores = batch->scratch;
    batch->pending_count = 0;
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        const size_t taken = min_u64(BLOCK_ROWS, count - first);
        const float *rows[BLOCK_ROWS];
        /* Each norm is within 0.3%, unless it is outside the range that the bound allows. */
        float norms[BLOCK_ROWS];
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
                    : NO_BEST;
            if (code != NO_BEST)
                batch->codes[row] = code;
            else
                batch->pending[batch->pending_count++] = row;
        }
    }
    return CMILL_OK;
}

#endif
