/* An index that is open for searching. */
#ifndef CMILL_INDEX_STORE_OPENED_H
#define CMILL_INDEX_STORE_OPENED_H

#include "base/bytes.h"
#include "format/npy_array.h"
#include "index/store/packing.h"

/* The codes are int64, at any alignment. */
typedef struct {
    const uint8_t *codes, *packed;
    uint64_t count;
} token_span;

typedef struct {
    token_span tokens; /* in its own arrays, or in the merged ones */
    npy_array codes, residuals;
} index_chunk;

struct cmill_plaid_index {
    cmill_context *context;
    size_t centroid_count, width, row_size;
    uint64_t documents, documents_with_tokens;
    pages centroids; /* adjacent float32 rows */
    unpacker table;
    uint64_t fingerprint;

    /* Each of these ends with the total. */
    uint64_t *document_starts; /* first tokens */
    uint64_t *chunk_starts;    /* first documents */
    uint64_t *list_starts;

    size_t chunk_count;
    index_chunk *chunks;
    npy_array merged_codes, merged_residuals, lists;
};

/* Fails with CMILL_CAUSE_CHANGED if a file that the index has mapped has been written to. */
cmill_status cmill_index_check_unchanged(const cmill_plaid_index *index, cmill_error *error);

static inline uint64_t token_count(const cmill_plaid_index *index) {
    return index->document_starts[index->documents];
}

static inline const float *index_centroid(const cmill_plaid_index *index, size_t code) {
    return (const float *)(const void *)index->centroids.data + code * index->width;
}

static inline token_span tokens_of(const cmill_plaid_index *index, uint64_t document) {
    const size_t chunk = last_at_most(index->chunk_starts, index->chunk_count, document);
    const uint64_t *starts = index->document_starts;
    const uint64_t within = starts[document] - starts[index->chunk_starts[chunk]];
    const token_span *all = &index->chunks[chunk].tokens;
    return (token_span){all->codes + within * sizeof(int64_t),
                        all->packed + within * index->row_size,
                        starts[document + 1] - starts[document]};
}

/* At most `most` of the tokens, from `first` on. */
static inline token_span tokens_within(const cmill_plaid_index *index, token_span tokens,
                                       uint64_t first, uint64_t most) {
    return (token_span){tokens.codes + first * sizeof(int64_t),
                        tokens.packed + first * index->row_size,
                        min_u64(tokens.count - first, most)};
}

/* Item `at` of an int64 array whose items were found to be below `bound`. They are bounded again,
 * since a mapped file can change. */
ALWAYS_INLINE size_t checked_item(const uint8_t *items, uint64_t at, uint64_t bound) {
    const uint64_t item = load_le64(items + at * sizeof(int64_t));
    return item < bound ? item : 0;
}

#endif
