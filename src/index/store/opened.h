/* Defines an index whose files have been opened. */
#ifndef CMILL_INDEX_STORE_OPENED_H
#define CMILL_INDEX_STORE_OPENED_H

#include "format/npy_array.h"
#include "index/store/packing.h"

/* This is a run of tokens. Each token has a code, which is its centroid's number as an int64 at
 * any alignment, and a packed residual of the index's `row_size` bytes. */
typedef struct {
    const uint8_t *codes, *packed;
    uint64_t count;
} stored_tokens;

typedef struct {
    stored_tokens tokens; /* They lie in the two arrays below, or in the index's merged ones. */
    npy_array codes, residuals;
} index_chunk;

/* These flags say how an index is opened. */
enum {
    OPEN_MAPPED = 1,       /* The large arrays are mapped instead of read, where they can be. */
    OPEN_WITHOUT_LISTS = 2 /* The inverted lists are not read, and need not be there. */
};

typedef struct {
    size_t centroid_count;
    size_t width;    /* the elements of a vector */
    size_t row_size; /* the bytes of a packed residual */
    uint64_t documents, documents_with_tokens;
    pages centroids; /* adjacent float32 rows */
    uint32_t nbits;
    float weights[256];   /* of the 2^nbits buckets */
    uint64_t fingerprint; /* a digest of the index's contents */

    /* Each of these has one more item at its end, which is the total. */
    uint64_t *document_starts; /* the number of each document's first token */
    uint64_t *chunk_starts;    /* the number of each chunk's first document */
    uint64_t *list_starts;     /* where each centroid's list starts in `lists` */

    size_t chunk_count;
    index_chunk *chunks;
    npy_array merged_codes, merged_residuals; /* empty unless a chunk lacks its own file */
    npy_array lists;        /* the inverted lists: for each centroid, its documents as int64 */
    bool has_unsorted_list; /* No known builder writes one, but the format does not forbid it. */
} stored_index;

static inline uint64_t token_count(const stored_index *index) {
    return index->document_starts[index->documents];
}

static inline const float *index_centroids(const stored_index *index) {
    return (const float *)(const void *)index->centroids.data;
}

#endif
