/* The interface that every source of rows implements. row_source.h has the functions that make a
 * source and read from it. */
#ifndef CMILL_ASSIGN_ROW_READER_H
#define CMILL_ASSIGN_ROW_READER_H

#include "base/element.h"
#include "checkmill/plaid.h"

typedef struct row_source row_source;
typedef struct resident_rows resident_rows; /* see resident_rows.h */

/* Writes `count` rows to `to` as dense float32. `first` already includes source->skipped, and
 * `staging` has staging_row_size bytes for each row. Several threads may call it at once. */
typedef cmill_status row_reader(const row_source *source, uint64_t first, size_t count, float *to,
                                void *staging, cmill_error *error);

/* Does the same for rows that are stored as float16, but does not convert them. */
typedef cmill_status half_reader(const row_source *source, uint64_t first, size_t count,
                                 uint16_t *to, cmill_error *error);

struct row_source {
    const char *name; /* for messages */
    uint64_t rows, columns;
    uint64_t staging_row_size; /* the bytes of scratch that a read needs for each row */
    row_reader *read;
    const void *state; /* belongs to the reader */
    /* The caller's matrix with its defaults filled in, or zeros if the source is not a matrix. */
    cmill_matrix matrix;
    uint64_t skipped;         /* how many of the reader's rows come before the source's first */
    half_reader *read_halves; /* NULL unless the rows are stored as float16 */
    /* Copies of the rows that GPUs already hold, or NULL. The copies may be narrower than the rows,
     * if the missing last elements are all 1. A source with such copies must not be assigned into a
     * sink that wants residuals. */
    const resident_rows *resident;
};

/* Returns the size of an element of a cmill_matrix, which on a GPU may also be bfloat16. */
static inline size_t matrix_element_size(cmill_type type) {
    return type == CMILL_BF16 ? sizeof(uint16_t) : cmill_element_size(type);
}

#endif
