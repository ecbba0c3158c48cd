/* Writes the files of a new index, except for the inverted lists, which lists.h adds.
 *
 * Every rank makes the same calls. Each writes its own share of the tokens, and the root rank
 * writes everything else, so on the other ranks the calls that create files do nothing. */
#ifndef CMILL_INDEX_STORE_WRITER_H
#define CMILL_INDEX_STORE_WRITER_H

#include "index/tokens.h"
#include "os/output_folder.h"

/* What is to be written, and where. Everything that it points to must outlive the writer. */
typedef struct {
    const output_folder *folder;
    /* The documents. The writer reads their lengths, their width and this rank's share of their
     * tokens, but never the vectors. */
    const token_input *tokens;
    uint64_t centroid_count;
    uint32_t nbits;
} index_target;

typedef struct {
    api_call *call;
    index_target target;
    size_t chunk_count;
    uint64_t *chunk_starts; /* the first token of each chunk, and then the number of tokens */
} index_writer;

/* The small tables of an index that describe its residuals. */
typedef struct {
    cmill_plaid_buckets buckets;
    float *mean_magnitudes; /* the mean absolute value of each element of a residual */
    float threshold;        /* the upper quartile of the residuals' lengths */
} residual_tables;

/* Writes the documents' lengths and claims room on the disk for their tokens. There must be at
 * least one document. Close the writer even if this fails. */
cmill_status cmill_writer_open(index_writer *writer, api_call *call, index_target target);

/* Frees the writer's memory. It is harmless on a zeroed writer. */
void cmill_writer_close(index_writer *writer);

/* Returns once every rank can read what all of them have written so far. */
cmill_status cmill_writer_publish(const index_writer *writer);

/* Makes what this rank has written durable. On the root rank, *size gets the index's bytes. */
cmill_status cmill_writer_sync(const index_writer *writer, uint64_t *size);

/* Writes the codes and packed residuals of `count` tokens, from token number `first` on. It may be
 * called from any thread. The writer is passed untyped so that this can serve as a callback. */
cmill_status cmill_writer_put_tokens(const void *writer, uint64_t first, size_t count,
                                     const int64_t *codes, const uint8_t *packed,
                                     cmill_error *error);

/* Reads back codes that have been written. Another rank's must have been published. */
cmill_status cmill_writer_get_codes(const index_writer *writer, uint64_t first, size_t count,
                                    int64_t *codes, cmill_error *error);

/* Creates the NPY file of a 1-D array, or of a 2-D one if `columns` is not 0. With `data` NULL it
 * only claims the room, and the caller writes the elements from offset NPY_WRITTEN_HEADER on. */
cmill_status cmill_writer_put_array(const index_writer *writer, const char *name, cmill_type type,
                                    uint64_t rows, uint64_t columns, const void *data);

/* Writes the centroids, the residuals' tables and the index's metadata. */
cmill_status cmill_writer_put_tables(const index_writer *writer, const float *centroids,
                                     const residual_tables *tables);

#endif
