/* Defines an index whose files have been opened, and finds a document's tokens in it. */
#ifndef CMILL_INDEX_STORE_OPENED_H
#define CMILL_INDEX_STORE_OPENED_H

#include "base/bytes.h"
#include "format/npy_array.h"
#include "index/store/packing.h"

/* A span is a run of tokens. Each token has a code, which is its centroid's number as an int64 at
 * any alignment, and a packed residual of the index's `row_size` bytes. */
typedef struct {
    const uint8_t *codes, *packed;
    uint64_t count;
} token_span;

typedef struct {
    token_span tokens; /* They lie in the two arrays below, or in the index's merged ones. */
    npy_array codes, residuals;
} index_chunk;

typedef struct {
    size_t centroid_count;
    size_t width;    /* the elements of a vector */
    size_t row_size; /* the bytes of a packed residual */
    uint64_t documents, documents_with_tokens;
    pages centroids;      /* adjacent float32 rows */
    unpacker table;       /* turns packed residuals back into floats */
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

/* Returns the mean number of tokens in the documents that have any. */
static inline double mean_length(const stored_index *index) {
    return (double)token_count(index) / (double)max_u64(index->documents_with_tokens, 1);
}

static inline bool has_tokens(const stored_index *index, uint64_t document) {
    return index->document_starts[document] < index->document_starts[document + 1];
}

static inline const float *index_centroid(const stored_index *index, size_t code) {
    return (const float *)(const void *)index->centroids.data + code * index->width;
}

/* Returns all the tokens of a document. */
static inline token_span tokens_of(const stored_index *index, uint64_t document) {
    const size_t chunk = last_at_most(index->chunk_starts, index->chunk_count, document);
    const uint64_t *starts = index->document_starts;
    const uint64_t within = starts[document] - starts[index->chunk_starts[chunk]];
    const token_span *all = &index->chunks[chunk].tokens;
    return (token_span){all->codes + within * sizeof(int64_t),
                        all->packed + within * index->row_size,
                        starts[document + 1] - starts[document]};
}

/* Returns at most `max_count` of the tokens, from number `first` on. */
static inline token_span tokens_within(const stored_index *index, token_span tokens, uint64_t first,
                                       uint64_t max_count) {
    return (token_span){tokens.codes + first * sizeof(int64_t),
                        tokens.packed + first * index->row_size,
                        min_u64(tokens.count - first, max_count)};
}

/* Returns item `at` of an int64 array whose items were all below `bound` when the index was opened.
 * A mapped file can change at any time, so an item that is out of bounds is read as 0. */
ALWAYS_INLINE size_t checked_item(const uint8_t *items, uint64_t at, uint64_t bound) {
    const uint64_t item = load_le64(items + at * sizeof(int64_t));
    return item < bound ? item : 0;
}

#endif
