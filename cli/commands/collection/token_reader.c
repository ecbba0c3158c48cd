/* Finds where each document or query starts among the vectors, and reads its rows as float32. */
#include "commands/collection/token_reader.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LENGTHS_PER_READ = 512 };

cmill_status open_token_reader(token_reader *reader, const cmill_plaid_tokens *files,
                               cmill_error *error) {
    *reader = (token_reader){.one = {.struct_size = sizeof reader->one,
                                     .vectors = &reader->matrix,
                                     .lengths = &reader->length,
                                     .length_count = 1,
                                     .normalize = files->normalize}};
    TRY(cmill_npy_rows_open(&reader->vectors, files->vector_files, files->vector_file_count,
                            error));
    return cmill_npy_integers_open(&reader->lengths, files->length_files, files->length_file_count,
                                   error);
}

static cmill_status fail_lengths(const token_reader *reader, cmill_error *error) {
    return FAIL_INPUT(error,
                      "the lengths do not divide the vectors' %" PRIu64
                      " rows; give each one's number of tokens",
                      reader->vectors.rows);
}

cmill_status read_token_starts(token_reader *reader, cmill_error *error) {
    const uint64_t count = reader->lengths.rows, rows = reader->vectors.rows;
    uint64_t *starts = reader->starts = calloc(count + 1, sizeof *starts);
    if (!starts) return FAIL_MEMORY(error, "the lengths");
    double lengths[LENGTHS_PER_READ];
    uint64_t staging[LENGTHS_PER_READ];
    for (uint64_t i = 0; i < count; i++) {
        if (i % LENGTHS_PER_READ == 0)
            TRY(cmill_npy_integers_read(&reader->lengths, i, min_u64(LENGTHS_PER_READ, count - i),
                                        lengths, staging, error));
        const double length = lengths[i % LENGTHS_PER_READ];
        if (length < 0 || length > (double)(rows - starts[i])) return fail_lengths(reader, error);
        starts[i + 1] = starts[i] + (uint64_t)length;
    }
    return starts[count] == rows ? CMILL_OK : fail_lengths(reader, error);
}

cmill_status read_tokens_of(token_reader *reader, uint64_t number, cmill_error *error) {
    const npy_rows *vectors = &reader->vectors;
    const uint64_t first = reader->starts[number], count = reader->starts[number + 1] - first;
    free(reader->rows);
    reader->rows = calloc(count * vectors->columns + 1, sizeof *reader->rows);
    reader->length = (int64_t)count;
    reader->matrix = (cmill_matrix){.struct_size = sizeof reader->matrix,
                                    .data = reader->rows,
                                    .rows = count,
                                    .columns = vectors->columns};
    void *staging = malloc(count * vectors->staging_row_size + 1);
    const cmill_status status =
        reader->rows && staging
            ? cmill_npy_rows_read(vectors, first, count, reader->rows, staging, error)
            : FAIL_MEMORY(error, "a query");
    free(staging);
    return status;
}

void close_token_reader(token_reader *reader) {
    cmill_npy_rows_close(&reader->vectors);
    cmill_npy_rows_close(&reader->lengths);
    free(reader->starts);
    free(reader->rows);
}
