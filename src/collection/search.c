/* Searches and reranks the documents of a collection, through the search that indexes use. */
#include "index/search/search.h"

#include "base/sized.h"
#include "collection/documents.h"
#include "collection/results.h"
#include "collection/selection.h"
#include "index/search/cascade.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    cmill_transaction *transaction;
    uint64_t *selected; /* a bit for each document that may be a hit */
    batch_search search;
    result_list hits;
} collection_search;

/* Makes the plan's subset from the selected documents that have tokens. */
static cmill_status make_subset(collection_search *self) {
    const collection_view *view = self->transaction->view;
    document_subset *subset = &self->search.plan.subset;
    TRY(cmill_new_bitmap(self->transaction, &subset->bitmap));
    for (size_t i = 0; i < view->count; i++) {
        const size_t first = view->first_places[i] / 64, end = view->first_places[i + 1] / 64;
        uint64_t count = 0;
        for (size_t word = first; word < end; word++) {
            subset->bitmap[word] =
                self->selected[word] & view->segments[i]->has_tokens[word - first];
            count += (uint64_t)__builtin_popcountll(subset->bitmap[word]);
        }
        subset->count += count;
        if (i >= view->first_raw) subset->unlisted += count;
    }
    return CMILL_OK;
}

static cmill_status find_hits(collection_search *self, const cmill_plaid_tokens *queries,
                              uint64_t top_k, double effort) {
    api_call *call = call_of(self->transaction);
    collection_view *view = self->transaction->view;
    search_plan *plan = &self->search.plan;
    TRY(cmill_search_set_effort(plan, effort, call->error));
    TRY(cmill_view_prepare_search(call, view, &self->transaction->collection->preparing));
    TRY(make_subset(self));
    plan->corpus = &view->corpus;
    plan->tables = &view->codebook->tables;
    plan->top_k = min_u64(top_k, plan->subset.count);
    self->search.method = &cmill_cascade;
    self->search.owner = "collection";
    TRY(cmill_search_open(call, &self->search, queries));
    self->hits.queries = self->search.results.queries;
    return cmill_search_run(call, &self->search);
}

/* Appends one query's hits, and sets *count to their number. */
static cmill_status add_hits(collection_search *self, uint64_t query, uint64_t *count) {
    const cmill_plaid_results *results = &self->search.results;
    const cmill_plaid_hit *hits = results->hits + query * results->hits_per_query;
    for (*count = 0; *count < results->hits_per_query && hits[*count].id >= 0; ++*count)
        TRY(cmill_results_add(&self->hits, (uint64_t)hits[*count].id, query, hits[*count].score));
    return CMILL_OK;
}

static cmill_status end_search(operation *op, collection_search *self, cmill_documents *hits,
                               cmill_status status) {
    cmill_search_close(&self->search);
    free(self->selected);
    return cmill_operation_end(op, cmill_results_end(&self->hits, hits, status));
}

static cmill_status search(collection_search *self, const cmill_plaid_tokens *queries,
                           const cmill_collection_search_options *options) {
    cmill_collection_search_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, error_of(self->transaction)));
    TRY(cmill_select(self->transaction, given.filter, &self->selected));
    TRY(find_hits(self, queries, given.top_k ? given.top_k : DEFAULT_TOP_K, given.effort));
    TRY(cmill_results_reserve(&self->hits, self->hits.queries * self->search.plan.top_k));
    for (uint64_t query = 0, count; query < self->hits.queries; query++)
        TRY(add_hits(self, query, &count));
    return CMILL_OK;
}

cmill_status cmill_transaction_search(cmill_transaction *transaction,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_collection_search_options *options,
                                      uint32_t flags, cmill_documents *hits, cmill_run *run,
                                      cmill_error *error) {
    cmill_results_clear(hits);
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    collection_search self = {.transaction = transaction};
    cmill_status status = cmill_results_start(&self.hits, transaction, flags, hits);
    if (status == CMILL_OK) status = search(&self, queries, options);
    return end_search(&op, &self, hits, status);
}

static cmill_status rerank(collection_search *self, const cmill_plaid_tokens *queries,
                           const cmill_document_id *ids, uint64_t count) {
    const collection_view *view = self->transaction->view;
    if (count > 0) REQUIRE_POINTER(ids, error_of(self->transaction));
    TRY(cmill_new_bitmap(self->transaction, &self->selected));
    uint64_t distinct = 0;
    for (uint64_t i = 0, place; i < count; i++) {
        TRY(cmill_find_place(self->transaction, &ids[i], NULL, &place));
        distinct += !has_bit(self->selected, place);
        set_bit(self->selected, place);
    }
    TRY(find_hits(self, queries, distinct, 0));
    TRY(cmill_results_reserve(&self->hits, self->hits.queries * distinct));
    for (uint64_t query = 0, scored; query < self->hits.queries; query++) {
        TRY(add_hits(self, query, &scored));
        if (scored == distinct) continue;
        /* Either the query has no tokens, or some of the documents have none. */
        FOR_EACH_BIT(place, self->selected, 0, place_count(view)) {
            if (scored == 0 || length_at(view, place) == 0)
                TRY(cmill_results_add(&self->hits, place, query, -INFINITY));
        }
    }
    return CMILL_OK;
}

cmill_status cmill_transaction_rerank(cmill_transaction *transaction,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_document_id *ids, uint64_t count, uint32_t flags,
                                      cmill_documents *hits, cmill_run *run, cmill_error *error) {
    cmill_results_clear(hits);
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    collection_search self = {.transaction = transaction};
    cmill_status status = cmill_results_start(&self.hits, transaction, flags, hits);
    if (status == CMILL_OK) status = rerank(&self, queries, ids, count);
    return end_search(&op, &self, hits, status);
}
