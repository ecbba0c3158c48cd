/* Pruned assignment compares a row with a few hundred centroids instead of all of them. This header
 * defines what it computes, and has the data that its kernel reads.
 *
 * The space is divided into cells, each with a centre of unit length. Each cell has a list of the
 * centroids that lie in it or close to its border, so a centroid is in several lists. A row belongs
 * to the cell whose centre has the highest exact score, and its pruned code is that of the centroid
 * with the highest exact score in that cell's list. The lowest index wins a tie in both steps.
 *
 * The cells depend only on the centroids, and both steps are defined by exact scores, so the codes
 * are the same on every device. If a row's exact code is in its cell's list, that is also its
 * pruned code. A GPU therefore finds exact codes as it always does, and the host redoes the few
 * others.
 *
 * Rows must be about unit length or all zeros. Any other row gets a valid code, but no more is
 * promised. */
#ifndef CMILL_ASSIGN_PRUNED_LAYOUT_H
#define CMILL_ASSIGN_PRUNED_LAYOUT_H

#include "assign/codebook_layout.h"
#include "scheduler/scheduler.h"

/* The number of cells is a multiple of CELL_GRAIN. The limit keeps the bitmap from which the lists
 * are made to 256 bytes a centroid; only codebooks of over 460,000 centroids reach it. */
enum { CELL_GRAIN = MAX_TILE_ROWS, MAX_CELLS = 2048 };

/* The vectors of a codebook, as the kernel's screen reads them. */
typedef struct {
    const cmill_plaid_codebook *codebook;
    uint8_t *records; /* one for each code, of the kernel's record_size */
} packed_codebook;

typedef struct {
    packed_codebook centroids, centres;
    /* Is subtracted from every vector before it is rounded. Zeros follow it, to a cache line. */
    const float *origin;
    size_t cell_count;
    /* The cells to which a row can belong, in ascending order: those whose list is not empty. */
    const uint32_t *live_cells;
    size_t live_count;
    const uint64_t *list_starts; /* where each cell's list starts in `lists`, and then the end */
    const uint32_t *lists;       /* codes, ascending within each list */
} cell_lists;

typedef struct {
    const cell_lists *cells;
    const float *rows;
    size_t count;
    int64_t *codes;
    bool has_exact_codes; /* whether `codes` starts out with them, which saves most of the work */
    void *scratch;
    const work_lease *lease; /* is polled; may be NULL */
} pruned_batch;

/* The part of an assignment kernel that prunes. */
typedef struct {
    /* These write a vector's record, and give the sizes in bytes of a record and of the scratch.
     * The scratch for any number of rows is also enough for `pack`. */
    void (*pack)(uint8_t *record, const float *vector, const float *origin, size_t width,
                 void *scratch);
    size_t (*record_size)(size_t width);
    uint64_t (*scratch_size)(size_t width, size_t rows);
    /* Gives every row of the batch its pruned code. */
    cmill_status (*find_codes)(const pruned_batch *batch);

    /* The rest serve to make the cells, and give the same bits in every build.
     *
     * Scores CENTROID_GRAIN vectors against every centre, into that many rows of `cell_count`
     * scores. A score is the float32 sum, in index order, of products rounded to float32. Each
     * panel holds CELL_GRAIN centres, interleaved one element at a time. */
    void (*score_cells)(float *scores, const float *const vectors[CENTROID_GRAIN],
                        const float *panels, size_t cell_count, size_t width);
    /* Returns the first cell that has the highest of one vector's scores. */
    size_t (*best_cell)(const float *scores, size_t cell_count);
    /* Sets the bit of each cell for which (best - score)^2 < limit * separation. */
    void (*mark_cells)(uint64_t *bits, const float *scores, float best, const float *separations,
                       float limit, size_t cell_count);
} pruning_kernel;

#endif
