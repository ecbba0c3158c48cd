/* A view of some rows that skips those that are all zeros. Such a row has no direction, and an
 * index would wrongly give it that of a centroid.
 *
 * A bitmap says which rows are kept. It lies in a spill, and is read a block at a time. */
#ifndef CMILL_INDEX_KEPT_ROWS_H
#define CMILL_INDEX_KEPT_ROWS_H

#include "assign/row_source.h"
#include "os/spill.h"

enum { ROWS_PER_WORD = 64, WORDS_PER_BLOCK = 256 };

/* To make one, start from zeros, set `all` and open `bitmap`. Then write this rank's share of the
 * bitmap, and call cmill_kept_rows_count. */
typedef struct {
    const row_source *all;
    spill bitmap; /* a bit for each row, lowest bit first, which is set if the row is kept */
    size_t block_count;
    uint64_t *kept_before; /* the number of rows kept before each block, and then in all */
} kept_rows;

/* Returns the bytes of the bitmap for these rows. */
uint64_t cmill_kept_rows_bitmap_size(const row_source *all);

/* Returns the rows whose bits this rank is to write. They start at the start of a word. */
rank_share cmill_kept_rows_share(const api_call *call, const kept_rows *self);

/* Fills in the other ranks' shares of the bitmap, and counts the rows that are kept. */
cmill_status cmill_kept_rows_count(api_call *call, kept_rows *self);

/* Frees everything and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_kept_rows_close(kept_rows *self);

/* Returns a source that reads only the kept rows. `self` must outlive it. */
row_source cmill_kept_rows_source(const kept_rows *self);

/* One thread's cache of the block of the bitmap that it read last. Only `is_loaded` needs to start
 * as zero. */
typedef struct {
    bool is_loaded;
    size_t number;
    uint64_t words[WORDS_PER_BLOCK];
    uint64_t kept_before[WORDS_PER_BLOCK]; /* the number of rows kept before each word */
} bitmap_block;

/* Sets *count to the number of rows that are kept before `row`, which may be one past the last. */
cmill_status cmill_kept_before(const kept_rows *self, bitmap_block *block, uint64_t row,
                               uint64_t *count, cmill_error *error);

/* Given a row's number among the kept rows, sets *row to its number among all the rows. */
cmill_status cmill_kept_row_origin(const kept_rows *self, bitmap_block *block, uint64_t kept,
                                   uint64_t *row, cmill_error *error);

#endif
