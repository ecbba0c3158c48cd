/* Keeps a file's running integrals in a temporary file until its end has been read. Only then is
 * the baseline known. Lines also finish their rows at different times, if they miss different
 * samples, and the store brings them back in step. */
#ifndef CMILL_INTEGRATE_RUNNING_STORE_H
#define CMILL_INTEGRATE_RUNNING_STORE_H

#include "integrate/intervals.h"
#include "os/temporary_file.h"

/* The store has a column for each line, and one more whose `area` is x. It is read and written in
 * blocks of this many rows. */
enum { STORE_BLOCK_ROWS = 512 };

typedef interval_totals store_block[STORE_BLOCK_ROWS];

/* A zeroed struct owns nothing, and may be closed. */
typedef struct {
    size_t columns;
    store_block *blocks; /* one for each column */
    output_file file;
    input_file input;
    bool is_written;
    cmill_status status; /* of the writes so far */
    cmill_error *error;
} running_store;

cmill_status cmill_store_open(running_store *store, size_t lines, cmill_error *error);

/* Adds rows to one column. It is a running_sink's `put`, and leaves any failure in `status`. */
void cmill_store_put(void *store, size_t column, uint64_t first_row, uint64_t rows,
                     interval_totals totals);

/* Ends the writing, when every column has `rows` rows. */
cmill_status cmill_store_finish(running_store *store, uint64_t rows);

/* Reads the block that starts at `row` into `blocks`, for every column. */
cmill_status cmill_store_read(running_store *store, uint64_t row);

void cmill_store_close(running_store *store);

#endif
