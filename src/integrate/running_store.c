/* Lays out the store's file as the first block of every column, then the second, and so on. */
#include "integrate/running_store.h"

#include <stdlib.h>

static uint64_t offset_of(const running_store *store, size_t column, uint64_t row) {
    return (row / STORE_BLOCK_ROWS * store->columns + column) * sizeof(store_block);
}

cmill_status cmill_store_open(running_store *store, size_t lines, cmill_error *error) {
    store->error = error;
    store->blocks = calloc(lines + 1, sizeof(store_block));
    if (!store->blocks) return FAIL_MEMORY(error, "running integrals");
    TRY(cmill_temporary_open(&store->file, cmill_temporary_folder(NULL), error));
    store->input = (input_file){.path = store->file.path, .descriptor = NO_FILE};
    store->columns = lines + 1;
    return CMILL_OK;
}

static void write_block(running_store *store, size_t column, uint64_t row) {
    if (store->status == CMILL_OK)
        store->status = cmill_output_write(&store->file, store->blocks[column], sizeof(store_block),
                                           offset_of(store, column, row), store->error);
}

void cmill_store_put(void *store, size_t column, uint64_t first_row, uint64_t rows,
                     interval_totals totals) {
    running_store *self = store;
    for (uint64_t row = first_row; row < first_row + rows; row++) {
        self->blocks[column][row % STORE_BLOCK_ROWS] = totals;
        if ((row + 1) % STORE_BLOCK_ROWS == 0) write_block(self, column, row);
    }
}

cmill_status cmill_store_finish(running_store *store, uint64_t rows) {
    for (size_t column = 0; column < store->columns && rows % STORE_BLOCK_ROWS; column++)
        write_block(store, column, rows);
    cmill_temporary_read_back(&store->input, &store->file,
                              offset_of(store, 0, round_up(rows, STORE_BLOCK_ROWS)));
    store->is_written = true;
    return store->status;
}

cmill_status cmill_store_read(running_store *store, uint64_t row) {
    return cmill_input_read(&store->input, store->blocks, store->columns * sizeof(store_block),
                            offset_of(store, 0, row), store->error);
}

void cmill_store_close(running_store *store) {
    if (store->columns && !store->is_written) cmill_store_finish(store, 0);
    if (store->columns) cmill_input_close(&store->input);
    free(store->blocks);
}
