/* Answers a batch of queries on a corpus. Indexes and collections both search through this. */
#ifndef CMILL_INDEX_SEARCH_SEARCH_H
#define CMILL_INDEX_SEARCH_SEARCH_H

#include "index/search/query.h"
#include "index/tokens.h"

/* To run a search, start from zeros and set `method`, `owner`, and these members of the plan: the
 * corpus, tables, subset, top_k and what the method needs. Close it even if it fails. */
typedef struct {
    search_plan plan;
    const search_method *method;
    const char *owner; /* for messages: "index" or "collection" */
    token_input queries;
    uint64_t *starts; /* each query's first row, then the number of rows */
    cmill_plaid_results results;
} batch_search;

enum { DEFAULT_TOP_K = 10 };

/* Checks a caller's effort, in which 0 stands for the default, and sets that of the plan. */
cmill_status cmill_search_set_effort(search_plan *plan, double effort, cmill_error *error);

/* Opens the queries, and checks them. A corpus of width 0 has no tokens yet, and takes queries of
 * any width. */
cmill_status cmill_search_open(api_call *call, batch_search *search,
                               const cmill_plaid_tokens *queries);

/* Fills in the results of a search that has been opened. */
cmill_status cmill_search_run(api_call *call, batch_search *search);

/* Frees all that the search holds, which includes the subset's bitmap and the results' hits. */
void cmill_search_close(batch_search *search);

#endif
