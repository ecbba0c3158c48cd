/* A row source gives float32 rows by their numbers, whether they come from a caller's array, from
 * NPY files or from another source. This header makes sources and reads from them. */
#ifndef CMILL_ASSIGN_ROW_SOURCE_H
#define CMILL_ASSIGN_ROW_SOURCE_H

#include "assign/row_reader.h"
#include "call/ranks.h"
#include "format/npy_rows.h"

/* The part of a source that one MPI rank works on. */
typedef struct {
    row_source rows;
    uint64_t first; /* where the part starts in the whole source */
    uint64_t total; /* how many rows the whole source has */
} row_share;

static inline row_share share_of_rows(const row_source *all, rank_share part) {
    row_share share = {.rows = *all, .first = part.first, .total = all->rows};
    share.rows.skipped += part.first;
    share.rows.rows = part.count;
    return share;
}

/* Checks a caller's matrix, and makes a source that reads it. */
cmill_status cmill_row_source_of_matrix(row_source *source, const cmill_matrix *matrix,
                                        const char *name, cmill_error *error);

/* Makes a source that reads open NPY files, which must outlive it. */
row_source cmill_row_source_of_files(const npy_rows *files, const char *name);

/* Makes a source of the same shape as `inner`, whose rows `read` computes from those of `inner`.
 * The reader finds `inner` in the new source's `state`. */
static inline row_source derived_rows(const row_source *inner, row_reader *read) {
    return (row_source){.name = inner->name,
                        .rows = inner->rows,
                        .columns = inner->columns,
                        .staging_row_size = inner->staging_row_size,
                        .read = read,
                        .state = inner};
}

/* Fails if an output of `size` bytes overlaps the memory that a source's matrix spans. The input
 * must stay intact, because rows are read again if a GPU is caught in a wrong answer. */
cmill_status cmill_row_source_check_no_overlap(const row_source *source, const void *output,
                                               uint64_t size, cmill_error *error);

/* Reads rows as dense float32. `staging` must have staging_row_size bytes for each row. Any thread
 * may call this. */
static inline cmill_status cmill_row_source_read(const row_source *source, uint64_t first,
                                                 size_t count, float *to, void *staging,
                                                 cmill_error *error) {
    return source->read(source, source->skipped + first, count, to, staging, error);
}

/* Reads rows as dense float16, from a source that has `read_halves`. Any thread may call this. */
static inline cmill_status cmill_row_source_read_halves(const row_source *source, uint64_t first,
                                                        size_t count, uint16_t *to,
                                                        cmill_error *error) {
    return source->read_halves(source, source->skipped + first, count, to, error);
}

/* Returns the address of row `first` if the rows already lie in the host's memory as dense float32,
 * so that they need not be copied. Otherwise it returns NULL. */
const float *cmill_row_source_view(const row_source *source, uint64_t first);

#endif
