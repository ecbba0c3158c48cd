/* Some rows without those that are all zeros. A row of zeros has no direction, and an index would
 * give it that of a centroid.
 *
 * A bitmap says which rows are kept. It lies in a spill, and is read a block at a time. */
#ifndef CMILL_INDEX_KEPT_ROWS_H
#define CMILL_INDEX_KEPT_ROWS_H

#include "assign/row_source.h"
#include "os/spill.h"

enum { ROWS_PER_WORD = 64, WORDS_PER_BLOCK = 256 };

/* It starts as zeros. Then `all` is set and `bitmap` opened, and cmill_kept_rows_count follows once
 * this process has written its share of the bitmap. */
typedef struct {
    const row_source *all;
    spill bitmap; /* a bit for each row, the lowest first, set if it is kept */
    size_t block_count;
    uint64_t *kept_before; /* each block, and then the end */
} kept_rows;

uint64_t cmill_kept_rows_bitmap_size(const row_source *all);

/* The rows whose bits this process is to write. They start on a word. */
rank_share cmill_kept_rows_share(const api_call *call, const kept_rows *self);

/* Fills in the other processes' shares of the bitmap, and counts its bits. */
cmill_status cmill_kept_rows_count(api_call *call, kept_rows *self);

/* Harmless on a zeroed struct, which is what it leaves. */
void cmill_kept_rows_close(kept_rows *self);

/* The rows that are kept, one after another. `self` must outlive the source. */
row_source cmill_kept_rows_source(const kept_rows *self);

/* The block that one thread has last read. Only `is_loaded` needs to start as zero. */
typedef struct {
    bool is_loaded;
    size_t number;
    uint64_t words[WORDS_PER_BLOCK];
    uint64_t kept_before[WORDS_PER_BLOCK]; /* each word, from the first row of all */
} bitmap_block;

/* How many rows are kept before `row`, which may be one past the last. */
cmill_status cmill_kept_before(const kept_rows *self, bitmap_block *block, uint64_t row,
                               uint64_t *count, cmill_error *error);

/* The number among all the rows of the one that has the number `kept` among those kept. */
cmill_status cmill_kept_row_origin(const kept_rows *self, bitmap_block *block, uint64_t kept,
                                   uint64_t *row, cmill_error *error);

#endif
