/* Where float32 rows come from: a caller's array, files, or other rows. */
#ifndef CMILL_ASSIGN_ROW_SOURCE_H
#define CMILL_ASSIGN_ROW_SOURCE_H

#include "base/element.h"
#include "call/ranks.h"
#include "checkmill/plaid.h"
#include "format/npy_rows.h"

typedef struct row_source row_source;
typedef struct resident_rows resident_rows;

typedef cmill_status row_reader(const row_source *source, uint64_t first, size_t count, float *to,
                                void *staging, cmill_error *error);

typedef cmill_status half_reader(const row_source *source, uint64_t first, size_t count,
                                 uint16_t *to, cmill_error *error);

struct row_source {
    const char *name; /* for messages */
    uint64_t rows, columns;
    uint64_t staging_row_size; /* bytes that a read needs for each row */
    row_reader *read;
    const void *state;   /* the reader's */
    cmill_matrix matrix; /* if that is what is read, with its defaults filled in; else zeros */
    uint64_t skipped;    /* of the reader's rows, before these */
    /* For rows that are stored as float16: reads them without widening. Otherwise NULL. */
    half_reader *read_halves;
    /* Copies of the rows that cards already hold, or NULL. The copies may be narrower, if every
     * row ends in ones. A sink that wants residuals must not be given such a source. */
    const resident_rows *resident;
};

static inline size_t matrix_element_size(cmill_type type) {
    return type == CMILL_BF16 ? sizeof(uint16_t) : cmill_element_size(type);
}

/* One process's part of some rows. */
typedef struct {
    row_source rows;
    uint64_t first, total; /* where they start among all of them, and how many those are */
} row_share;

static inline row_share share_of_rows(const row_source *all, rank_share part) {
    row_share share = {*all, part.first, all->rows};
    share.rows.skipped += part.first, share.rows.rows = part.count;
    return share;
}

cmill_status cmill_row_source_of_matrix(row_source *source, const cmill_matrix *matrix,
                                        const char *name, cmill_error *error);

/* `files` must outlive the source. */
row_source cmill_row_source_of_files(const npy_rows *files, const char *name);

/* Rows of the same shape that `read` makes from those of its state, `inner`. */
static inline row_source derived_rows(const row_source *inner, row_reader *read) {
    return (row_source){inner->name, inner->rows,   inner->columns, inner->staging_row_size,
                        read,        .state = inner};
}

/* Fails if an output of `size` bytes reaches into the span of a matrix: rows are read again if a
 * GPU is caught in a wrong answer. */
cmill_status cmill_row_source_check_no_overlap(const row_source *source, const void *output,
                                               uint64_t size, cmill_error *error);

/* From any thread. */
static inline cmill_status cmill_row_source_read(const row_source *source, uint64_t first,
                                                 size_t count, float *to, void *staging,
                                                 cmill_error *error) {
    return source->read(source, source->skipped + first, count, to, staging, error);
}

/* From any thread, for a source that has `read_halves`. */
static inline cmill_status cmill_row_source_read_halves(const row_source *source, uint64_t first,
                                                        size_t count, uint16_t *to,
                                                        cmill_error *error) {
    return source->read_halves(source, source->skipped + first, count, to, error);
}

/* The rows from `first` on, if they already lie in memory as they would be read; else NULL. */
const float *cmill_row_source_view(const row_source *source, uint64_t first);

#endif
