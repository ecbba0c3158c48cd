/* The cascade's third step: estimates documents' scores with their tokens and the query's rounded
 * to bytes, and says how far rounding may have moved each estimate. */
#ifndef CMILL_INDEX_SEARCH_ESTIMATES_H
#define CMILL_INDEX_SEARCH_ESTIMATES_H

#include "index/search/query.h"

/* A query, rounded to bytes. */
typedef struct {
    byte_block *blocks;
    size_t block_count;
    int8_t *elements; /* those of all the blocks */

    double total_length; /* the sum of the tokens' lengths, which is the highest possible score */
    /* The factor from the error of one cosine to that of a score. Independent errors would add up
     * as the root of the tokens' squared lengths. But tokens that are alike are rounded alike, and
     * match the same token of a document, so this is the length of their sum if that is more. */
    double spread;
    double variance; /* of the error that rounding the query brings to a cosine */
} rounded_query;

typedef struct {
    float score;
    /* Two documents whose scores differ by more than their two margins are in the right order. That
     * is a statistical claim, not a proved bound. */
    float margin;
} estimate;

/* Carves a rounded query's arrays. */
void cmill_rounded_query_carve(rounded_query *rounded, carver *memory, const search_plan *plan);

uint64_t cmill_estimates_workspace_size(const search_plan *plan);

/* Fills in a rounded query that has its arrays. */
cmill_status cmill_round_query(const search_query *query, rounded_query *rounded);

/* Writes an estimate for each of the documents. */
cmill_status cmill_estimate_scores(const search_query *query, const rounded_query *rounded,
                                   const scored_id *documents, size_t count, estimate *estimates);

#endif
