/* Writes the files of a new index, all but its inverted lists. Every process of a team writes its
 * own tokens, and the leader the rest: for the others, the calls that make files do nothing. */
#ifndef CMILL_INDEX_STORE_WRITER_H
#define CMILL_INDEX_STORE_WRITER_H

#include "index/build/calibrate.h"
#include "os/output_folder.h"

typedef struct {
    const build_context *build_ctx;
    const output_folder *folder;
    size_t chunk_count;
    uint64_t *chunk_starts; /* each one's first token, then the number of tokens */
} index_writer;

/* Writes the documents' lengths and claims the room for their tokens. Close the writer even if this
 * fails. */
cmill_status cmill_writer_open(index_writer *writer, const build_context *build_ctx,
                               const output_folder *folder);

void cmill_writer_close(index_writer *writer);

/* Returns once every process can read what all have written. */
cmill_status cmill_writer_publish(const index_writer *writer);

/* Puts what this process has written on disk. The leader's *size is that of the index. */
cmill_status cmill_writer_sync(const index_writer *writer, uint64_t *size);

/* An encoding_sink's `write`, whose state is the writer. */
cmill_status cmill_writer_put_tokens(const void *writer, uint64_t first, size_t count,
                                     const int64_t *codes, const uint8_t *packed,
                                     cmill_error *error);

cmill_status cmill_writer_get_codes(const index_writer *writer, uint64_t first, size_t count,
                                    int64_t *codes, cmill_error *error);

/* Makes the NPY file of a 1-D array, or a 2-D one if `columns` is not 0. With `data` NULL, it is to
 * be filled in from NPY_WRITTEN_HEADER on. */
cmill_status cmill_writer_put_array(const index_writer *writer, const char *name, cmill_type type,
                                    uint64_t rows, uint64_t columns, const void *data);

cmill_status cmill_writer_put_tables(const index_writer *writer, const float *centroids,
                                     const calibration *tables);

#endif
