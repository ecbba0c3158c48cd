/* The cascade's second step: ranks documents from the inverted lists alone, without reading any of
 * their tokens. A document's list score is the sum, over the query's tokens, of the highest gain
 * among the probed lists that name it. probing.h explains gains. */
#ifndef CMILL_INDEX_SEARCH_LIST_RANKING_H
#define CMILL_INDEX_SEARCH_LIST_RANKING_H

#include "index/search/probing.h"

typedef struct {
    const probed_block *blocks;
    size_t block_count;
    size_t wanted; /* how many documents to keep */
} ranking_job;

/* Returns the workspace for a job of up to this many lists in all, and this many documents. */
uint64_t cmill_ranking_workspace_size(const search_plan *plan, size_t lists, size_t wanted);

/* Writes the allowed documents with the highest list scores, in no order, and sets *count. Each
 * list must be in ascending order. */
cmill_status cmill_rank_from_lists(const search_query *query, ranking_job job, scored_id *documents,
                                   size_t *count);

#endif
