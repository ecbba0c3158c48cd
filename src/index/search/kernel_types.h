/* The data that the search's kernel works on, and the limits that it relies on. */
#ifndef CMILL_INDEX_SEARCH_KERNEL_TYPES_H
#define CMILL_INDEX_SEARCH_KERNEL_TYPES_H

#include "index/search/corpus.h"
#include "index/search/shortlist.h"

/* ---- In float32 ---- */

/* The centroids are scored against this many query tokens at a time. Every panel size divides it.
 */
enum { FLOAT_BLOCK_TOKENS = 64 };

/* Some of a query's tokens, as panels. A panel holds the kernel's panel_tokens of them, with the
 * first element of each, then the second of each, and so on. The last is filled up with zeros. */
typedef struct {
    const float *panels;
    size_t count, padded_count;
} query_tokens;

/* Adds the query tokens' best scores in their order, so that the vector width changes nothing. */
static inline float sum_in_order(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return (float)sum;
}

/* ---- In bytes ---- */

/* Products of bytes take this many query tokens at a time. */
enum { BYTE_BLOCK_TOKENS = 32 };

/* Without VNNI or NEON's dot products, bytes are multiplied into two 16-bit sums. One takes the
 * elements 0 and 1 of every four, and the other takes 2 and 3. These limits keep both from
 * overflowing: by Cauchy-Schwarz a sum is at most 224 x 146 = 32,704, and x86's saturating sum of
 * two products is at most 2 x 255 x 63 = 32,130. A length is a vector's Euclidean length, and a
 * half of a query token is the elements that go into one of the two sums. */
enum { MAX_ROW_LENGTH = 224, MAX_QUERY_HALF_LENGTH = 146, MAX_QUERY_ELEMENT = 63 };

/* A centroid's score is its product in bytes, shifted right by this many bits. It then lies above
 * LOWEST_SCORE and below -LOWEST_SCORE. */
enum { SCORE_SHIFT = 4, LOWEST_SCORE = -4096 };

/* The kernel reads whole vectors and tiles, so it may read this many bytes past a row, and this
 * many rows past a table. It ignores what it finds there. */
enum { SPARE_BYTES = 64, SPARE_ROWS = 8 };

/* A document is decoded this many tokens at a time. */
enum { DECODED_TOKENS = 48 };

/* Up to BYTE_BLOCK_TOKENS query tokens, rounded to bytes. */
typedef struct {
    /* The first four elements of each token, then the next four of each, and so on. Missing tokens
     * and elements are zeros. */
    int8_t *elements;
    size_t count;
    float scales[BYTE_BLOCK_TOKENS];    /* each token's true length over its rounded length */
    uint32_t starts[BYTE_BLOCK_TOKENS]; /* the sums' first values, which prepare_block sets */
} byte_block;

/* Rows of bytes, none longer than MAX_ROW_LENGTH. The kernel's row_offset has been added to each.
 */
typedef struct {
    const uint8_t *data;
    size_t stride; /* the width, rounded up to a multiple of 4 */
} byte_rows;

/* One row's scores with the tokens of a byte_block. */
typedef struct {
    int16_t of_token[BYTE_BLOCK_TOKENS];
} row_scores;

/* The work of estimate_tokens. */
typedef struct {
    const search_corpus *corpus;
    const byte_block *blocks;
    size_t block_count;
    uint8_t *scratch; /* of decoding_scratch_size bytes */
    /* For each token of each block: its highest product so far with a unit vector. */
    float *best;
    float shortest; /* the least length so far among the document's rounded tokens */
} estimation;

static inline size_t decoded_stride(size_t width) {
    return round_up(width, SPARE_BYTES);
}

static inline size_t decoding_scratch_size(size_t width) {
    return 2 * (size_t)DECODED_TOKENS * decoded_stride(width) + SPARE_BYTES;
}

/* ---- Ranking from the inverted lists ---- */

/* An inverted list that a block of query tokens has probed. */
typedef struct {
    /* For each token, how far the list's centroid scores above those that were not probed. */
    uint8_t gains[BYTE_BLOCK_TOKENS];
    uint32_t code;
} probed_list;

/* The entries of a list that have yet to be read. */
typedef struct {
    const uint8_t *at, *end;
} list_cursor;

/* The state of some consecutive documents while the lists are read. The arrays have room for
 * a multiple of 64 documents. */
typedef struct {
    uint64_t first, count; /* The first is numbered as the lists' entries are. */
    uint8_t *gains;     /* BYTE_BLOCK_TOKENS for each document: the highest of this block so far */
    uint8_t *in_block;  /* a byte for each document: 1 if a list of this block has named it */
    float *totals;      /* for each document, the weighted gains of the finished blocks */
    uint64_t *in_query; /* a bit for each document that has a total */
} document_window;

#endif
