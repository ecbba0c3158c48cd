/* Where float32 rows come from: a caller's array, or files. */
#ifndef CMILL_PLAID_ROW_SOURCE_H
#define CMILL_PLAID_ROW_SOURCE_H

#include "checkmill/plaid.h"
#include "format/npy_rows.h"

typedef struct {
    const char *name; /* for messages */
    uint64_t rows, columns;
    uint64_t staging_row_size; /* bytes that a read needs for each row */
    const npy_rows *files;     /* or, if NULL: */
    cmill_matrix matrix;       /* with its defaults filled in */
} row_source;

cmill_status cmill_row_source_of_matrix(row_source *source, const cmill_matrix *matrix,
                                        const char *name, cmill_error *error);

/* `files` must outlive the source. */
row_source cmill_row_source_of_files(const npy_rows *files, const char *name);

/* Whether `size` bytes from `start` on reach into the span of a matrix. */
bool cmill_row_source_overlaps(const row_source *source, const void *start, uint64_t size);

/* From any thread. */
cmill_status cmill_row_source_read(const row_source *source, uint64_t first, size_t count,
                                   float *to, void *staging, cmill_error *error);

/* The rows from `first` on, if they already lie in memory as they would be read; else NULL. */
const float *cmill_row_source_view(const row_source *source, uint64_t first);

#endif
