/* A corpus is the documents as a search sees them. It borrows all of its arrays, either from an
 * index or from the segments of a collection. */
#ifndef CMILL_INDEX_SEARCH_CORPUS_H
#define CMILL_INDEX_SEARCH_CORPUS_H

#include "base/bytes.h"
#include "base/carver.h"
#include "index/store/packing.h"

/* Centroids and bucket weights, rounded to bytes on one scale. A centroid's element plus any weight
 * still fits in a byte. */
typedef struct {
    const int8_t *centroids;
    size_t stride;           /* the width, rounded up to a multiple of 4 */
    float variance;          /* the mean square of a decoded element's rounding error */
    uint8_t by_bits[16];     /* the weight for each value of an element's bits, up to 4 bits */
    int8_t by_byte[256 * 8]; /* for each packed byte, the weights of its elements */
} byte_decoder;

/* A codec has all that is needed to decode a token. An index has one, and a collection several. */
typedef struct {
    const float *centroids; /* adjacent rows */
    size_t centroid_count;
    size_t code_size; /* A code is a little-endian integer of 4 or 8 bytes, at any alignment. */
    unpacker table;
    byte_decoder bytes;
} token_codec;

/* A span is a run of one document's tokens. Each has a code, which is its centroid's number, and a
 * packed residual of the corpus's `row_size` bytes. */
typedef struct {
    const uint8_t *codes, *packed;
    uint64_t count;
    const token_codec *codec;
} token_span;

/* A chunk is a run of documents whose tokens lie together. */
typedef struct {
    uint64_t documents;
    /* Where each document starts, and then where the last one ends, in tokens. The first need not
     * be 0, but it is the token that `codes` and `packed` point to. */
    const uint64_t *starts;
    const uint8_t *codes, *packed;
    const token_codec *codecs;
    const uint8_t *codec_numbers; /* one for each document, or NULL if all have the first codec */
} corpus_chunk;

/* The inverted lists of a run of documents. An entry is a document's number, counted from
 * `first_document`, as a little-endian integer of 4 or 8 bytes. */
typedef struct {
    uint64_t first_document, documents; /* The first is a multiple of 64. */
    size_t count;                       /* The lists of any later centroids are empty. */
    const uint64_t *starts;             /* where each list starts, and then where the last ends */
    const uint8_t *entries;
    size_t entry_size;
} list_set;

typedef struct {
    size_t width;           /* the elements of a vector */
    size_t row_size;        /* the bytes of a packed residual */
    const float *centroids; /* those that have lists, as adjacent rows */
    size_t centroid_count;

    /* The documents are numbered below `documents`. A number between one chunk's end and the next
     * one's start stands for a document with no tokens. */
    uint64_t documents, documents_with_tokens, tokens;
    size_t chunk_count;
    const uint64_t *chunk_starts; /* the number of each chunk's first document */
    const corpus_chunk *chunks;

    /* The documents from this number on, a multiple of 64 or else `documents`, are in no list. */
    uint64_t listed_documents;
    size_t list_set_count;
    const list_set *list_sets; /* in the order of their documents */
} search_corpus;

/* Returns the mean number of tokens in the documents that have any. */
static inline double mean_length(const search_corpus *corpus) {
    return (double)corpus->tokens / (double)max_u64(corpus->documents_with_tokens, 1);
}

static inline const float *corpus_centroid(const search_corpus *corpus, size_t code) {
    return corpus->centroids + code * corpus->width;
}

/* Returns a document's chunk, and changes *document to its number within that. */
static inline const corpus_chunk *chunk_of(const search_corpus *corpus, uint64_t *document) {
    const size_t number = last_at_most(corpus->chunk_starts, corpus->chunk_count, *document);
    *document -= corpus->chunk_starts[number];
    return &corpus->chunks[number];
}

static inline bool has_tokens(const search_corpus *corpus, uint64_t document) {
    const corpus_chunk *chunk = chunk_of(corpus, &document);
    return document < chunk->documents && chunk->starts[document] < chunk->starts[document + 1];
}

/* Returns all the tokens of a document that lies in a chunk. */
static inline token_span tokens_of(const search_corpus *corpus, uint64_t document) {
    const corpus_chunk *chunk = chunk_of(corpus, &document);
    const token_codec *codec =
        chunk->codecs + (chunk->codec_numbers ? chunk->codec_numbers[document] : 0);
    const uint64_t within = chunk->starts[document] - chunk->starts[0];
    return (token_span){chunk->codes + within * codec->code_size,
                        chunk->packed + within * corpus->row_size,
                        chunk->starts[document + 1] - chunk->starts[document], codec};
}

/* Returns at most `max_count` of the tokens, from number `first` on. */
static inline token_span tokens_within(const search_corpus *corpus, token_span tokens,
                                       uint64_t first, uint64_t max_count) {
    return (token_span){tokens.codes + first * tokens.codec->code_size,
                        tokens.packed + first * corpus->row_size,
                        min_u64(tokens.count - first, max_count), tokens.codec};
}

/* Returns item `at` of an array of codes or of list entries, which should be below `bound`. A
 * mapped file may be damaged or change at any time, so an item that is out of bounds is read as 0.
 * No bound is above 2^31, so the low half of an 8-byte item is enough. */
ALWAYS_INLINE size_t checked_item(const uint8_t *items, size_t item_size, uint64_t at,
                                  uint64_t bound) {
    const uint32_t item = load_le32(items + at * item_size);
    return item < bound ? item : 0;
}

ALWAYS_INLINE size_t code_of(token_span tokens, uint64_t at) {
    return checked_item(tokens.codes, tokens.codec->code_size, at, tokens.codec->centroid_count);
}

ALWAYS_INLINE const float *centroid_of_token(token_span tokens, uint64_t at, size_t width) {
    return tokens.codec->centroids + code_of(tokens, at) * width;
}

#endif
