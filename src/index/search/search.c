/* The public call that searches: it reads the options and the queries, chooses a method, and shares
 * the queries among the threads. */
#include "base/sized.h"
#include "index/search/cascade.h"
#include "index/search/fixed_search.h"
#include "index/search/handle.h"
#include "index/store/open.h"
#include "index/validate.h"
#include "os/resources.h"
#include "scheduler/scheduler.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_TOP_K = 10 };

/* A caller who gives only one of the fixed search's two numbers gets this for the other. */
enum { DEFAULT_PROBES = 8, DEFAULT_CANDIDATES = 1024 };

#define MIN_EFFORT 0.1
#define MAX_EFFORT 100.0

typedef struct {
    token_input queries;
    uint64_t *starts; /* each query's first row, then the number of rows */
    search_plan plan;
    const search_method *method;
    cmill_plaid_results results;
} search;

static cmill_status read_subset(search_plan *plan, const cmill_plaid_search_options *given,
                                cmill_error *error) {
    if (given->subset_count > 0 && !given->subset)
        return FAIL_INPUT(error, "subset must not be NULL if subset_count is above 0");
    if (given->has_subset || given->subset)
        return cmill_subset_of_ids(&plan->subset, plan->index, given->subset, given->subset_count,
                                   error);
    plan->subset = all_documents(plan->index);
    return CMILL_OK;
}

static cmill_status read_options(search *self, const cmill_plaid_search_options *options,
                                 cmill_error *error) {
    cmill_plaid_search_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, error));
    const bool is_fixed = given.probes || given.candidates;
    if (given.effort != 0 && is_fixed)
        return FAIL_INPUT(error, "probes and candidates fix the effort, so give either those or "
                                 "an effort, not both");
    if (given.effort != 0 && !(given.effort >= MIN_EFFORT && given.effort <= MAX_EFFORT))
        return FAIL_INPUT(error, "the effort is %g; give one from %g to %g", given.effort,
                          MIN_EFFORT, MAX_EFFORT);
    search_plan *plan = &self->plan;
    TRY(read_subset(plan, &given, error));
    plan->top_k = min_u64(given.top_k ? given.top_k : DEFAULT_TOP_K, plan->subset.count);
    plan->effort = given.effort != 0 ? given.effort : 1;
    plan->probes =
        min_u64(given.probes ? given.probes : DEFAULT_PROBES, plan->index->centroid_count);
    plan->candidates =
        min_u64(max_u64(given.candidates ? given.candidates : DEFAULT_CANDIDATES, plan->top_k),
                plan->subset.count);
    const bool suits_cascade = !plan->index->has_unsorted_list && !plan->tables->is_too_coarse;
    self->method = suits_cascade && !is_fixed ? &cmill_cascade : &cmill_fixed_search;
    return CMILL_OK;
}

static cmill_status find_starts(search *self, cmill_error *error) {
    const uint64_t count = self->queries.document_count;
    self->starts = calloc(count + 1, sizeof *self->starts);
    if (!self->starts) return FAIL_MEMORY(error, "the queries' lengths");
    length_reader reader = {.input = &self->queries};
    for (uint64_t i = 0, length; i < count; i++) {
        TRY(cmill_next_length(&reader, &length, error));
        self->starts[i + 1] = reader.tokens;
        self->plan.longest = max_u64(self->plan.longest, length);
    }
    return CMILL_OK;
}

static cmill_status allocate_hits(cmill_plaid_results *results, cmill_error *error) {
    const uint64_t count = results->queries * results->hits_per_query;
    if (count > MIB && count > cmill_available_memory("") / sizeof *results->hits)
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%" PRIu64 " hits for each of %" PRIu64
                    " queries do not fit in memory; ask for "
                    "fewer, or search in batches",
                    results->hits_per_query, results->queries);
    results->hits = malloc(max_u64(count, 1) * sizeof *results->hits);
    return results->hits ? CMILL_OK : FAIL_MEMORY(error, "the results");
}

static cmill_status search_lease(const void *state, work_lease *lease) {
    const search *self = state;
    for (uint64_t i = lease->first; i < lease->first + lease->count; i++)
        TRY(cmill_answer_query(&self->plan, self->method, self->starts[i],
                               self->starts[i + 1] - self->starts[i],
                               self->results.hits + i * self->plan.top_k, lease));
    return CMILL_OK;
}

static cmill_status open_queries(api_call *call, search *self, const cmill_plaid_tokens *queries) {
    TRY(cmill_tokens_open(call, &self->queries, queries));
    const row_source *rows = &self->queries.rows;
    if (rows->columns != self->plan.index->width)
        return FAIL_INPUT(call->error,
                          PATH_FORMAT " has width %" PRIu64 " but the index has width %zu; "
                                      "encode the queries with the documents' model",
                          rows->name, rows->columns, self->plan.index->width);
    TRY(cmill_tokens_check_lengths(call, &self->queries));
    return find_starts(self, call->error);
}

/* Each query gets a thread. If that leaves threads over, they are divided among the queries, as far
 * as the memory budget allows. Returns the scratch that one query then needs. */
static uint64_t divide_threads(const cmill_context *context, search *self) {
    search_plan *plan = &self->plan;
    const uint64_t queries = max_u64(self->queries.document_count, 1);
    plan->threads = max_u64(context->threads / queries, 1);
    if (plan->top_k == 0) return 0;
    while (plan->threads > 1 &&
           cmill_query_scratch_size(plan, self->method) > context->budget / queries)
        plan->threads--;
    return cmill_query_scratch_size(plan, self->method);
}

static cmill_status run_search(api_call *call, search *self, const cmill_plaid_index *index,
                               const cmill_plaid_tokens *queries,
                               const cmill_plaid_search_options *options) {
    cmill_error *error = call->error;
    REQUIRE_POINTER(index, error);
    self->plan = (search_plan){.index = &index->stored,
                               .tables = &index->tables,
                               .kernel = index->tables.kernel,
                               .rows = &self->queries.rows,
                               .pool = call->context->pool};
    TRY(read_options(self, options, error));
    TRY(open_queries(call, self, queries));
    TRY(cmill_context_require_devices(call->context, error));

    const work_stage stage = {.name = "searching",
                              .unit = "queries",
                              .job_count = 1,
                              .length = self->plan.top_k ? self->queries.document_count : 0,
                              .grain = 1,
                              .scratch_size = divide_threads(call->context, self),
                              .takes_any_scratch = true,
                              .state = self,
                              .work = search_lease};
    const uint64_t validation_size = cmill_validation_scratch_size(self->plan.rows);
    TRY(cmill_require_budget(call->context, max_u64(stage_min_memory(&stage), validation_size),
                             error));
    TRY(cmill_validate_rows(call,
                            (validation_plan){.tokens = &self->queries, .takes_any_length = true}));
    self->results = (cmill_plaid_results){.queries = self->queries.document_count,
                                          .hits_per_query = self->plan.top_k};
    TRY(allocate_hits(&self->results, error));
    cmill_call_finish_setup(call);
    /* The first check keeps the search from a file that has been cut short, and the second
     * withholds an answer that may have come from two indexes. */
    TRY(cmill_index_check_unchanged(&index->stored, error));
    TRY(cmill_stage_run(call, &stage));
    return cmill_index_check_unchanged(&index->stored, error);
}

cmill_status cmill_plaid_index_search(const cmill_plaid_index *index,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_plaid_search_options *options,
                                      cmill_plaid_results *results, cmill_run *run,
                                      cmill_error *error) {
    search self = {0};
    const cmill_status has_room = cmill_sized_check(results, "results", error);
    if (has_room == CMILL_OK) cmill_sized_write(results, &self.results, sizeof self.results);
    api_call call;
    TRY(cmill_call_begin(&call, index ? index->context : NULL, run, error));
    const cmill_status status =
        has_room == CMILL_OK ? run_search(&call, &self, index, queries, options) : has_room;
    if (status == CMILL_OK)
        cmill_sized_write(results, &self.results, sizeof self.results);
    else
        free(self.results.hits);
    free(self.starts);
    free(self.plan.subset.bitmap);
    cmill_tokens_close(&self.queries);
    return cmill_call_end(&call, status);
}
