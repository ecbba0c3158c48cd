/* The CPU kernel of a search. A query's tokens lie in the
 * lanes, so that each one's best score so far is a lane too, and centroids and decoded tokens are
 * read as they are. */
#ifndef CMILL_INDEX_SEARCH_KERNEL_H
#define CMILL_INDEX_SEARCH_KERNEL_H

#include "index/search/shortlist.h"
#include "index/store/opened.h"
#include "os/builds.h"

/* A query meets the centroids a block of this many tokens at a time. Every panel size divides it.
 */
enum { BLOCK_TOKENS = 64 };

/* Some of a query's tokens, as panels. Each holds the kernel's panel_tokens of them, an element of
 * each in turn; the last is filled up with zeros. */
typedef struct {
    const float *panels;
    size_t count, padded_count;
} query_tokens;

/* `scores` has padded_count of them for each centroid, from a block of tokens. */
typedef struct {
    size_t panel_tokens;
    size_t tile_tokens; /* that are decoded at a time */
    void (*score_centroids)(const cmill_plaid_index *index, query_tokens block, float *scores);
    /* Offers each token's shortlist the centroids that might enter it. A centroid with an empty
     * list is left out, since probing it would find no document. */
    void (*probe)(const cmill_plaid_index *index, query_tokens block, const float *scores,
                  shortlist *lists);
    /* MaxSim with the centroids of a document's tokens, of which there is at least one. */
    float (*rough_score)(const cmill_plaid_index *index, query_tokens block, const float *scores,
                         token_span document);
    /* Decodes some of a document's tokens, and raises each query token's entry in `best` to its
     * highest score with them. `scratch` takes tile_tokens rows, and `best` has padded_count. */
    void (*score_tokens)(const cmill_plaid_index *index, query_tokens query, token_span tokens,
                         float *scratch, float *best);
} search_kernel;

/* Adds the query tokens' best scores in their order, so that the vector width changes nothing. */
static inline float sum_in_order(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return (float)sum;
}

extern const kernel_build cmill_search_builds[];

#endif
