/* The constants and structs that the host shares with the kernels of the tensor screen. screen.h
 * lists those kernels, and single letters are the symbols of bound.h.
 *
 * Rows and centroids are both stored as float16, in blocks of 16 vectors. The last block is filled
 * up with copies of the last vector, and each vector is padded with zeros. A block has one fragment
 * for each step of 16 elements. A fragment has 16 bytes for each lane of a warp: four elements of
 * one vector, and the same four elements of the vector two places after it. A lane can hand those
 * to the tensor cores just as it loads them. */
#ifndef CMILL_ASSIGN_TENSOR_LAYOUT_H
#define CMILL_ASSIGN_TENSOR_LAYOUT_H

#include <stdint.h>

#define WARP_LANES 32u
#define BLOCK_VECTORS 16u
#define STEP_ELEMENTS 16u
/* These give the first vector, and the first element, that a lane holds in a fragment. */
#define LANE_VECTOR(lane) ((lane) / 8u * 4u + (lane) / 4u % 2u)
#define LANE_ELEMENT(lane) ((lane) % 4u * 4u)

/* The screen is compiled for these numbers of steps, and a width is padded up to the next of them.
 * They suit the usual widths, with and without the bias that k-means adds. */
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

/* A group of threads screens its rows against one chunk of centroids, which is CHUNK_BLOCKS blocks.
 * Four adjacent centroids are called a quad. Four lanes share each row, and each of them sees one
 * quad of every block. */
#define CHUNK_BLOCKS 128u
#define QUAD_ENTRIES 4u
#define BLOCK_QUADS 4u

/* The scores of the two best quads that a lane saw in a chunk, where a quad's score is the highest
 * of its four. The last bits of each score are replaced by the number of its block within the
 * chunk. The buffer of these is ordered by row, then by chunk, then by lane. */
struct best_two {
    float first, second;
};

/* The redo list holds a count, followed by the numbers of the rows that the screen could not narrow
 * down. The fewer they are, the more slices the centroids are cut into, up to this many. Each slice
 * is scored by a group of its own. */
#define MAX_REDO_SLICES 32u

/* The result that the card reports for a row. */
struct row_winner {
    uint32_t entry;
    float ceiling, radius; /* the entry's ceiling and the row's radius, as in plain_bound.h */
    uint32_t is_exact;     /* 1 if the entry is the winner; 0 if it only has the highest ceiling */
};

struct screen_params {
    uint32_t rows, width, steps, entry_count, chunks;
    /* For round.gpu: the centroids' factor (b), or 0 when it rounds rows, which each have a factor
     * of their own (a). */
    float scale;
    /* A candidate's score is at most this far below the highest, in units of the row's scaled
     * radius. It is 2 E / (a R). */
    float margin;
    uint32_t redo_groups;
    uint32_t first_entry; /* always 0, since the screen sees every entry at once */
    uint32_t stride;      /* floats from one entry of the codebook to the next; see gpu_layout.h */
    uint32_t nbits;       /* for pack.gpu */
};

#endif
