/* Shared by the host and the kernels of the tensor screen. screen.h describes its steps.
 *
 * Rows and centroids are both stored as float16 in blocks of 16 vectors, padded by repeating the
 * last vector and with zero elements. A block has a fragment for each step of 16 elements, and a
 * fragment has 16 bytes for each lane of a warp: four elements of one vector, and the same four of
 * the vector two after it. A lane can hand those to the tensor cores just as it loads them.
 */
#ifndef CMILL_ASSIGN_TENSOR_LAYOUT_H
#define CMILL_ASSIGN_TENSOR_LAYOUT_H

#include <stdint.h>

#define WARP_LANES 32u
#define BLOCK_VECTORS 16u
#define STEP_ELEMENTS 16u
#define LANE_VECTOR(lane) ((lane) / 8u * 4u + (lane) / 4u % 2u)
#define LANE_ELEMENT(lane) ((lane) % 4u * 4u)

/* The numbers of steps that the screen is compiled for. A width is padded up to the next. They suit
 * the usual widths, and those widths plus the bias of k-means. */
#define SCREEN_STEP_COUNTS(X)                                                                      \
    X(4u)                                                                                          \
    X(7u)                                                                                          \
    X(8u)                                                                                          \
    X(9u)                                                                                          \
    X(13u)                                                                                         \
    X(17u)                                                                                         \
    X(21u)

/* A warp keeps its rows in registers, so it takes fewer blocks of wide ones. */
#define MAX_WARP_BLOCKS 2u
#define WARP_BLOCKS(steps) ((steps) <= 9u ? MAX_WARP_BLOCKS : MAX_WARP_BLOCKS / 2u)

/* A group screens its rows against one chunk of centroids. Four adjacent centroids are a quad, and
 * each of a row's four lanes sees one quad of every block. */
#define CHUNK_BLOCKS 128u
#define QUAD_ENTRIES 4u
#define BLOCK_QUADS 4u

/* A lane's two highest quads in a chunk, each by its highest score. The last bits of a score are
 * replaced by the number of its block within the chunk. They lie by row, then chunk, then lane. */
struct best_two {
    float first, second;
};

/* The rows that are redone are listed after their count. The fewer they are, the more slices of
 * the centroids are scored side by side. */
#define MAX_REDO_SLICES 32u

/* What the card gives for a row. */
struct row_winner {
    uint32_t entry;
    float ceiling, radius; /* the entry's S + R G, and the row's R */
    uint32_t is_exact;     /* if this is 0, the entry only has the highest ceiling */
};

struct screen_params {
    uint32_t rows, width, steps, entry_count, chunks;
    float scale;  /* for round.gpu: b for centroids, or 0 for rows, which each have their own a */
    float margin; /* 2 E / (a R) */
    uint32_t redo_groups;
    uint32_t first_entry; /* always 0, since the screen sees every entry at once */
    uint32_t stride;      /* of the centroids as they were given; see gpu_layout.h */
    uint32_t nbits;       /* for pack.gpu */
};

#endif
