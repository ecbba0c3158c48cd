/* One query: probe the centroids, score their documents roughly, then the best of those in full. */
#ifndef CMILL_INDEX_SEARCH_QUERY_H
#define CMILL_INDEX_SEARCH_QUERY_H

#include "assign/row_source.h"
#include "index/search/kernel.h"
#include "scheduler/scheduler.h"

typedef struct {
    const cmill_plaid_index *index;
    const search_kernel *kernel;
    const row_source *rows; /* of all the queries */
    size_t longest;         /* query */
    /* None is 0, and top_k <= candidates <= the documents with tokens. */
    size_t top_k, probes, candidates;
} search_plan;

/* A worker's. */
uint64_t cmill_query_scratch_size(const search_plan *plan);

/* Answers the query that is `count` rows from `first` on, with top_k hits. The lease is polled. */
cmill_status cmill_answer_query(const search_plan *plan, uint64_t first, size_t count,
                                cmill_plaid_hit *hits, const work_lease *lease);

#endif
