/* The constants and structs that the host shares with the GPU kernels of assignment. Single letters
 * are the symbols of plain_bound.h, and codebook_layout.h says what an entry is.
 *
 * On a GPU, each entry takes `stride` floats: its elements, then its radius (G), then zeros. */
#ifndef CMILL_ASSIGN_GPU_LAYOUT_H
#define CMILL_ASSIGN_GPU_LAYOUT_H

#include <stdint.h>

/* A group of threads scores TILE_ROWS rows against TILE_CENTROIDS centroids at a time, and takes
 * TILE_DEPTH of their elements in each step. */
#define TILE_CENTROIDS 128u
#define TILE_DEPTH 16u
/* A launch covers one shard of the codebook, and a shard is sized to take at most this many steps.
 * That keeps a launch far from any watchdog's limit. It also keeps a thread below 65,535 iterations
 * of all its loops together, after which lavapipe in Mesa 22 silently ends them. */
#define MAX_TILE_STEPS 512u
#define GPU_MAX_WIDTH 8192u /* a single tile of this width takes MAX_TILE_STEPS */
#define THREADS_PER_TILE_ROW 4u
#define TILE_ROWS (GROUP / THREADS_PER_TILE_ROW) /* only for kernels, since GROUP is theirs */
#define THREADS_PER_SCORE_ROW 64u
#define THREADS_PER_RADIUS 16u
#define HALF_PAIRS_PER_THREAD 8u

#define NO_ENTRY 0xffffffffu

/* A row's four highest ceilings (S + R G) in descending order, and their entries. If there are
 * fewer than four entries, the remaining places hold NO_ENTRY. */
struct best_four {
    float ceilings[4];
    uint32_t entries[4];
};

/* The parameters of a launch. Its shard holds the `entry_count` entries from `first_entry` on. */
struct assign_params {
    uint32_t rows, width, stride, first_entry, entry_count;
    float scale;        /* the codebook's scale (g) */
    uint32_t first_row; /* for rank_scores.gpu: the row with which the matrix of scores starts */
    /* For centre.gpu: the place of the shard's first entry in the output, and the number of entries
     * that the whole output holds. */
    uint32_t first_centred, centred_count;
};

#endif
