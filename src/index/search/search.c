/* Reads and checks the queries of a search, and shares them among the threads. */
#include "index/search/search.h"

#include "index/validate.h"
#include "os/resources.h"
#include "scheduler/scheduler.h"

#include <inttypes.h>
#include <stdlib.h>

#define MIN_EFFORT 0.1
#define MAX_EFFORT 100.0

cmill_status cmill_search_set_effort(search_plan *plan, double effort, cmill_error *error) {
    plan->effort = effort != 0 ? effort : 1;
    if (plan->effort >= MIN_EFFORT && plan->effort <= MAX_EFFORT) return CMILL_OK;
    return FAIL_INPUT(error, "the effort is %g; give one from %g to %g", effort, MIN_EFFORT,
                      MAX_EFFORT);
}

static cmill_status find_starts(batch_search *self, cmill_error *error) {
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
    const batch_search *self = state;
    for (uint64_t i = lease->first; i < lease->first + lease->count; i++)
        TRY(cmill_answer_query(&self->plan, self->method, self->starts[i],
                               self->starts[i + 1] - self->starts[i],
                               self->results.hits + i * self->plan.top_k, lease));
    return CMILL_OK;
}

static cmill_status open_queries(api_call *call, batch_search *self,
                                 const cmill_plaid_tokens *queries) {
    TRY(cmill_tokens_open(call, &self->queries, queries));
    const row_source *rows = &self->queries.rows;
    const size_t width = self->plan.corpus->width;
    if (width != 0 && rows->columns != width)
        return FAIL_INPUT(call->error,
                          PATH_FORMAT " has width %" PRIu64 " but the %s has width %zu; "
                                      "encode the queries with the documents' model",
                          rows->name, rows->columns, self->owner, width);
    TRY(cmill_tokens_check_lengths(call, &self->queries));
    return find_starts(self, call->error);
}

/* Each query gets a thread. If that leaves threads over, they are divided among the queries, as far
 * as the memory budget allows. Returns the scratch that one query then needs. */
static uint64_t divide_threads(const cmill_context *context, batch_search *self) {
    search_plan *plan = &self->plan;
    const uint64_t queries = max_u64(self->queries.document_count, 1);
    plan->all_threads = context->threads;
    plan->threads = max_u64(context->threads / queries, 1);
    if (plan->top_k == 0) return 0;
    while (plan->threads > 1 &&
           cmill_query_scratch_size(plan, self->method) > context->budget / queries)
        plan->threads--;
    return cmill_query_scratch_size(plan, self->method);
}

static work_stage describe_stage(const cmill_context *context, batch_search *search) {
    return (work_stage){.name = "searching",
                        .unit = "queries",
                        .job_count = 1,
                        .length = search->plan.top_k ? search->queries.document_count : 0,
                        .grain = 1,
                        .scratch_size = divide_threads(context, search),
                        .takes_any_scratch = true,
                        .state = search,
                        .work = search_lease};
}

cmill_status cmill_search_open(api_call *call, batch_search *search,
                               const cmill_plaid_tokens *queries) {
    search_plan *plan = &search->plan;
    plan->kernel = pick_kernel(cmill_search_builds, call->context->features);
    plan->rows = &search->queries.rows;
    plan->pool = call->context->pool;
    TRY(open_queries(call, search, queries));
    TRY(cmill_context_require_devices(call->context, call->error));
    const work_stage stage = describe_stage(call->context, search);
    const uint64_t validation_size = cmill_validation_scratch_size(plan->rows);
    TRY(cmill_require_budget(call->context, max_u64(stage_min_memory(&stage), validation_size),
                             call->error));
    TRY(cmill_validate_rows(
        call, (validation_plan){.tokens = &search->queries, .takes_any_length = true}));
    search->results = (cmill_plaid_results){.queries = search->queries.document_count,
                                            .hits_per_query = plan->top_k};
    TRY(allocate_hits(&search->results, call->error));
    cmill_call_finish_setup(call);
    return CMILL_OK;
}

cmill_status cmill_search_run(api_call *call, batch_search *search) {
    const work_stage stage = describe_stage(call->context, search);
    return cmill_stage_run(call, &stage);
}

void cmill_search_close(batch_search *search) {
    free(search->results.hits);
    free(search->starts);
    free(search->plan.subset.bitmap);
    cmill_tokens_close(&search->queries);
}
