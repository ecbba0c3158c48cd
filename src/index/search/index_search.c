/* The public call that searches an index: it reads the options, and chooses a method. */
#include "base/sized.h"
#include "index/search/cascade.h"
#include "index/search/fixed_search.h"
#include "index/search/handle.h"
#include "index/search/search.h"
#include "index/store/open.h"

/* A caller who gives only one of the fixed search's two numbers gets this for the other. */
enum { DEFAULT_PROBES = 8, DEFAULT_CANDIDATES = 1024 };

static cmill_status read_subset(search_plan *plan, const cmill_plaid_search_options *given,
                                cmill_error *error) {
    if (given->subset_count > 0 && !given->subset)
        return FAIL_INPUT(error, "subset must not be NULL if subset_count is above 0");
    if (given->has_subset || given->subset)
        return cmill_subset_of_ids(&plan->subset, plan->corpus, given->subset, given->subset_count,
                                   error);
    plan->subset = all_documents(plan->corpus);
    return CMILL_OK;
}

static cmill_status read_options(batch_search *self, const cmill_plaid_index *index,
                                 const cmill_plaid_search_options *options, cmill_error *error) {
    cmill_plaid_search_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, error));
    const bool is_fixed = given.probes || given.candidates;
    if (given.effort != 0 && is_fixed)
        return FAIL_INPUT(error, "probes and candidates fix the effort, so give either those or "
                                 "an effort, not both");
    search_plan *plan = &self->plan;
    *plan = (search_plan){.corpus = &index->corpus, .tables = &index->tables};
    TRY(cmill_search_set_effort(plan, given.effort, error));
    TRY(read_subset(plan, &given, error));
    plan->top_k = min_u64(given.top_k ? given.top_k : DEFAULT_TOP_K, plan->subset.count);
    plan->probes =
        min_u64(given.probes ? given.probes : DEFAULT_PROBES, plan->corpus->centroid_count);
    plan->candidates =
        min_u64(max_u64(given.candidates ? given.candidates : DEFAULT_CANDIDATES, plan->top_k),
                plan->subset.count);
    self->method = index->suits_cascade && !is_fixed ? &cmill_cascade : &cmill_fixed_search;
    return CMILL_OK;
}

static cmill_status run_search(api_call *call, batch_search *self, const cmill_plaid_index *index,
                               const cmill_plaid_tokens *queries,
                               const cmill_plaid_search_options *options) {
    REQUIRE_POINTER(index, call->error);
    TRY(read_options(self, index, options, call->error));
    TRY(cmill_search_open(call, self, queries));
    /* The first check keeps the search from a file that has been cut short, and the second
     * withholds an answer that may have come from two indexes. */
    TRY(cmill_index_check_unchanged(&index->stored, call->error));
    TRY(cmill_search_run(call, self));
    return cmill_index_check_unchanged(&index->stored, call->error);
}

cmill_status cmill_plaid_index_search(const cmill_plaid_index *index,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_plaid_search_options *options,
                                      cmill_plaid_results *results, cmill_run *run,
                                      cmill_error *error) {
    batch_search self = {.owner = "index"};
    const cmill_status has_room = cmill_sized_check(results, "results", error);
    if (has_room == CMILL_OK) cmill_sized_write(results, &self.results, sizeof self.results);
    api_call call;
    TRY(cmill_call_begin(&call, index ? index->context : NULL, run, error));
    const cmill_status status =
        has_room == CMILL_OK ? run_search(&call, &self, index, queries, options) : has_room;
    if (status == CMILL_OK) {
        cmill_sized_write(results, &self.results, sizeof self.results);
        self.results.hits = NULL;
    }
    cmill_search_close(&self);
    return cmill_call_end(&call, status);
}
