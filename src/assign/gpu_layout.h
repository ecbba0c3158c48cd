/* Shared by the host and the GPU kernels. The letters are those of plain_bound.h.
 *
 * On a GPU a centroid takes `stride` floats: its elements, then its radius G, then zeros.
 */
#ifndef CMILL_ASSIGN_GPU_LAYOUT_H
#define CMILL_ASSIGN_GPU_LAYOUT_H

#include <stdint.h>

/* A group scores GROUP / 4 rows against this many centroids at a time, this many elements a step.
 */
#define TILE_CENTROIDS 128u
#define TILE_DEPTH 16u
/* A launch sees one shard. This many steps through its tiles keep a launch far from any watchdog,
 * and within the 65,535 turns of all loops after which Mesa 22's lavapipe silently stops them. */
#define MAX_TILE_STEPS 512u
#define GPU_MAX_WIDTH 8192u /* for one tile to take no more */
#define THREADS_PER_TILE_ROW 4u
#define TILE_ROWS (GROUP / THREADS_PER_TILE_ROW) /* for kernels, which know GROUP */
#define THREADS_PER_SCORE_ROW 64u
#define THREADS_PER_RADIUS 16u
#define HALF_PAIRS_PER_THREAD 8u

#define NO_ENTRY 0xffffffffu

/* The highest ceilings S + R G of a row, in descending order. Any places that are left over hold
 * NO_ENTRY. */
struct best_four {
    float ceilings[4];
    uint32_t entries[4];
};

/* A launch sees one shard: the `entry_count` centroids from `first_entry` on. */
struct assign_params {
    uint32_t rows, width, stride, first_entry, entry_count;
    float scale;        /* g */
    uint32_t first_row; /* of a tile of scores */
    /* For centre.gpu: where the shard goes among the centred entries, and how many those are. */
    uint32_t first_centred, centred_count;
};

#endif
