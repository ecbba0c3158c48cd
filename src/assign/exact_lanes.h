/* Computes exact scores for a vector of rows and a tile of centroids at a time. The product of two
 * floats is exact in float64, so a fused sum in index order has the same bits as the reference. */
#ifndef CMILL_ASSIGN_EXACT_LANES_H
#define CMILL_ASSIGN_EXACT_LANES_H

#include "assign/codebook_layout.h"
#include "simd/lanes.h"

/* The best score and code so far of each row in a vector. It takes two vectors of doubles to match
 * one vector of floats. */
typedef struct {
    f64v scores[2];
    uint64_t codes[LANES32];
} exact_bests;

static inline exact_bests no_exact_bests(void) {
    return (exact_bests){.scores = {f64v_splat(-INFINITY), f64v_splat(-INFINITY)}};
}

/* Scores a tile of centroids and updates `bests`. `columns` holds the rows as gather_rows writes
 * them. `centroids` holds the tile as doubles, interleaved one element at a time. Tiles must come
 * in ascending order of code, so that the earlier centroid keeps a tie. */
static inline void score_tile(exact_bests *bests, const f32v *columns, const double *centroids,
                              const uint32_t *codes, size_t width) {
    f64v sums[CENTROID_GRAIN][2] = {0};
    for (size_t i = 0; i < width; i++, centroids += CENTROID_GRAIN) {
        const f64v halves[] = {f64v_load_f32(&columns[i]),
                               f64v_load_f32((const float *)&columns[i] + LANES64)};
        UNROLL
        for (size_t k = 0; k < (size_t)2 * CENTROID_GRAIN; k++)
            sums[k / 2][k % 2] =
                f64v_multiply_add(halves[k % 2], f64v_splat(centroids[k / 2]), sums[k / 2][k % 2]);
    }
    UNROLL
    for (size_t k = 0; k < (size_t)2 * CENTROID_GRAIN; k++) {
        const f64v sum = sums[k / 2][k % 2];
        f64v *best = &bests->scores[k % 2];
        uint64_t *best_codes = bests->codes + k % 2 * LANES64;
        const u32v wins = (u32v)((sum > *best) & (sum < f64v_splat(INFINITY)));
        *best = (f64v)u32v_choose(wins, (u32v)sum, (u32v)*best);
        u32v_store(best_codes,
                   u32v_choose(wins, (u32v)u64v_splat(codes[k / 2]), u32v_load(best_codes)));
    }
}

#endif
