/* Many queries, shared among the threads. */
#include "base/sized.h"
#include "index/search/query.h"
#include "index/validate.h"
#include "os/resources.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_TOP_K = 10, DEFAULT_PROBES = 8, DEFAULT_CANDIDATES = 1024 };

typedef struct {
    token_input queries;
    uint64_t *starts; /* each query's first row, then the number of rows */
    search_plan plan;
    cmill_plaid_results results;
} search;

static cmill_status read_options(search_plan *plan, const cmill_plaid_search_options *options,
                                 cmill_error *error) {
    cmill_plaid_search_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, error));
    const uint64_t documents = plan->index->documents_with_tokens;
    plan->top_k = min_u64(given.top_k ? given.top_k : DEFAULT_TOP_K, documents);
    plan->probes =
        min_u64(given.probes ? given.probes : DEFAULT_PROBES, plan->index->centroid_count);
    plan->candidates = min_u64(
        max_u64(given.candidates ? given.candidates : DEFAULT_CANDIDATES, plan->top_k), documents);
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
        TRY(cmill_answer_query(&self->plan, self->starts[i], self->starts[i + 1] - self->starts[i],
                               self->results.hits + i * self->plan.top_k, lease));
    return CMILL_OK;
}

static cmill_status run_search(api_call *call, search *self, const cmill_plaid_index *index,
                               const cmill_plaid_tokens *queries,
                               const cmill_plaid_search_options *options) {
    cmill_error *error = call->error;
    REQUIRE_POINTER(index, error);
    const row_source *rows = &self->queries.rows;
    self->plan = (search_plan){index, pick_kernel(cmill_search_builds, call->context->features),
                               .rows = rows};
    TRY(read_options(&self->plan, options, error));
    TRY(cmill_tokens_open(call, &self->queries, queries));
    if (rows->columns != index->width)
        return FAIL_INPUT(error,
                          PATH_FORMAT " has width %" PRIu64 " but the index has width %zu; "
                                      "encode the queries with the documents' model",
                          rows->name, rows->columns, index->width);
    TRY(cmill_tokens_check_lengths(call, &self->queries));
    TRY(find_starts(self, error));
    TRY(cmill_context_require_devices(call->context, error));

    const work_stage stage = {.name = "searching",
                              .unit = "queries",
                              .job_count = 1,
                              .length = self->plan.top_k ? self->queries.document_count : 0,
                              .grain = 1,
                              .scratch_size = cmill_query_scratch_size(&self->plan),
                              .takes_any_scratch = true,
                              .state = self,
                              .work = search_lease};
    TRY(cmill_require_budget(call->context,
                             max_u64(stage_min_memory(&stage), cmill_validation_scratch_size(rows)),
                             error));
    TRY(cmill_validate_rows(call, (validation_plan){&self->queries, .takes_any_length = true}));
    self->results = (cmill_plaid_results){.queries = self->queries.document_count,
                                          .hits_per_query = self->plan.top_k};
    TRY(allocate_hits(&self->results, error));
    cmill_call_finish_setup(call);
    /* The first check keeps the search from a file that has been cut short, and the second
     * withholds an answer that may have come from two indexes. */
    TRY(cmill_index_check_unchanged(index, error));
    TRY(cmill_stage_run(call, &stage));
    return cmill_index_check_unchanged(index, error);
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
    cmill_tokens_close(&self.queries);
    return cmill_call_end(&call, status);
}
