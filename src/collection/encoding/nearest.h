/* Finds the nearest centroid for a block of rows, among several sets of centroids in turn. A
 * collection's centroids come in such sets, so that adding a few does not mean preparing them all
 * for assignment again. */
#ifndef CMILL_COLLECTION_ENCODING_NEAREST_H
#define CMILL_COLLECTION_ENCODING_NEAREST_H

#include "assign/assign.h"
#include "assign/pruned/cells.h"

/* This is a copy of some centroids that has been prepared for assignment. It may have none. */
typedef struct {
    size_t count, width;
    pages rows;
    cmill_plaid_codebook *codebook;
    pruning pruned;
} centroid_set;

/* Fills in a zeroed set, which must be closed even if this fails. With an `effort`, assignment is
 * pruned if there are enough centroids. If that is NULL, it is exact. */
cmill_status cmill_centroid_set_open(api_call *call, centroid_set *set, const float *centroids,
                                     size_t count, size_t width, const pruning_effort *effort);

/* Frees everything and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_centroid_set_close(centroid_set *set);

/* This is the score of a row that has met no centroid. Any real score is higher. */
#define NO_SCORE (-2.0F)

/* A block holds some rows, each with the best centroid so far. */
typedef struct {
    size_t capacity, count, width;
    float *rows;
    uint32_t *codes;
    float *scores; /* the product of each row with that centroid */
    int64_t *found;
    void *staging;
    pages memory;
} row_block;

/* Makes a block for the rows of `source`, within the call's memory budget. It holds at least
 * MIN_BLOCK_ROWS, or all the rows if they are fewer. Release `memory` even if this fails. */
enum { MIN_BLOCK_ROWS = 64 };
cmill_status cmill_block_open(api_call *call, row_block *block, const row_source *source);

/* Fills the block with as many rows as fit, from `first` on. They have met no centroid yet. */
cmill_status cmill_block_read(row_block *block, const row_source *source, uint64_t first,
                              cmill_error *error);

/* Gives each row the set's best centroid for it, if that beats the one that it has. The set's codes
 * start at `first_code`. This is one pass of the call's series, with a unit for each row. */
cmill_status cmill_block_improve(api_call *call, row_block *block, const centroid_set *set,
                                 size_t first_code);

/* Returns the product of two rows. It has the same bits on any CPU. */
float cmill_row_product(const float *a, const float *b, size_t width);

#endif
