/* Trains the centroids that a batch of new tokens adds to a collection.
 *
 * This is k-means in which the old centroids compete for the rows, but never move. New centroids
 * start at the rows that are served worst, and are kept only if they serve enough rows better. A
 * new topic therefore gets as many as it would in an index that is built at once, and a familiar
 * one gets few. */
#ifndef CMILL_COLLECTION_ENCODING_GROWTH_H
#define CMILL_COLLECTION_ENCODING_GROWTH_H

#include "collection/encoding/nearest.h"

/* Training makes this many passes over the sample. */
enum { GROWTH_ROUNDS = 4 };

/* Tokens stay raw until there are enough to train on. This returns how many may be raw in a
 * collection with so many centroids, which is at most MAX_RAW_TOKENS. */
enum { MAX_RAW_TOKENS = 16384 };
uint64_t cmill_raw_token_limit(size_t centroids);

/* Returns the most centroids that `rows` new tokens may add to a collection that has these numbers
 * of encoded tokens and of centroids. */
size_t cmill_growth_limit(uint64_t rows, uint64_t old_tokens, size_t old_centroids);

typedef struct {
    const row_source *sample;
    const float *old_scores; /* each row's product with its best old centroid, or NO_SCORE */
    row_block *block;        /* to work in */
    size_t limit;
    uint64_t seed;
} growth_job;

/* Writes up to job.limit rows of unit length to `centroids`, and sets *count. There is at least one
 * if the rows have no old centroids. The result is the same on any device. */
cmill_status cmill_grow_centroids(api_call *call, growth_job job, float *centroids, size_t *count);

#endif
