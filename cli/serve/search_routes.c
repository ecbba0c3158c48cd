/* The routes that search by vectors, by keywords, or by both. Hits and their metadata come from one
 * snapshot. */
#include "os/clock.h"
#include "serve/fusion.h"
#include "serve/handlers.h"
#include "serve/rows.h"
#include "serve/write_queue.h"

#include <stdlib.h>

/* A hybrid search takes this many times top_k from each side. */
enum { HYBRID_DEPTH = 3 };

/* This is about what the library takes for one hit, with a short id. */
enum { BYTES_PER_HIT = 160 };

typedef struct {
    exchange *exchange;
    search_request request;
    snapshot view;
    cmill_documents by_vectors, by_keywords;
    cmill_document *fused;
    bool lacks_keywords;
} searching;

static cmill_status reply_hits(searching *self, size_t query, const cmill_document *hits,
                               size_t count) {
    exchange *client = self->exchange;
    count = min_u64(count, self->request.top_k);
    reply_format(client, "%s{\"query_id\":%zu,\"document_ids\":", query ? "," : "", query);
    reply_positions(client, hits, count);
    reply_format(client, ",\"ids\":[");
    for (size_t i = 0; i < count; i++) {
        const cmill_document_id *id = &hits[i].id;
        if (i > 0) reply_bytes(client, ",", 1);
        reply_json(client, id->text ? json_stringn(id->text, id->size) : json_integer(id->number));
    }
    reply_format(client, "],\"scores\":[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0) reply_bytes(client, ",", 1);
        reply_score(client, hits[i].score);
    }
    reply_format(client, "],\"metadata\":");
    TRY(reply_rows(client, &self->view, hits, count));
    reply_format(client, "}");
    return CMILL_OK;
}

static cmill_collection_search_options options_of(const searching *self, uint64_t depth) {
    return (cmill_collection_search_options){.struct_size = sizeof(cmill_collection_search_options),
                                             .top_k = max_u64(self->request.top_k * depth, 1),
                                             .effort = self->request.effort,
                                             .filter = &self->request.filter.filter};
}

static cmill_status find_by_vectors(searching *self, uint64_t depth) {
    exchange *client = self->exchange;
    TRY(check_width(client, self->request.queries.width, self->view.info.width));
    atomic_store(&self->view.collection->last_searched, monotonic_seconds());
    const bool is_small =
        depth == 1 && self->request.queries.count * self->request.top_k <= DOCUMENTS_PER_READ;
    library_tokens queries;
    const cmill_collection_search_options options = options_of(self, depth);
    return cmill_transaction_search(self->view.transaction,
                                    describe_matrices(&queries, &self->request.queries, false),
                                    &options, is_small ? CMILL_WITH_METADATA : 0, &self->by_vectors,
                                    &client->run, &client->error);
}

static cmill_status find_by_keywords(searching *self, size_t query, uint64_t depth) {
    exchange *client = self->exchange;
    const cmill_collection_search_options options = options_of(self, depth);
    cmill_free(self->by_keywords.items);
    const cmill_status status = cmill_transaction_search_keywords(
        self->view.transaction, json_string_value(json_array_get(self->request.texts, query)),
        &options, 0, &self->by_keywords, &client->run, &client->error);
    self->lacks_keywords =
        status == CMILL_ERROR_INPUT && cmill_error_cause(&client->error) == CMILL_CAUSE_MISSING;
    return status;
}

static cmill_status search_by_vectors(searching *self) {
    TRY(find_by_vectors(self, 1));
    const cmill_document *hit = self->by_vectors.items, *const end = hit + self->by_vectors.count;
    for (size_t query = 0; query < self->request.queries.count; query++) {
        const cmill_document *first = hit;
        while (hit < end && hit->query == query) hit++;
        TRY(reply_hits(self, query, first, (size_t)(hit - first)));
    }
    return CMILL_OK;
}

static cmill_status search_by_keywords(searching *self) {
    for (size_t query = 0; query < json_array_size(self->request.texts); query++) {
        TRY(find_by_keywords(self, query, 1));
        TRY(reply_hits(self, query, self->by_keywords.items, self->by_keywords.count));
    }
    return CMILL_OK;
}

static cmill_status search_by_both(searching *self) {
    TRY(find_by_keywords(self, 0, HYBRID_DEPTH));
    TRY(find_by_vectors(self, HYBRID_DEPTH));
    self->fused = calloc(self->by_vectors.count + self->by_keywords.count + 1, sizeof *self->fused);
    if (!self->fused) return FAIL_MEMORY(&self->exchange->error, "the hits");
    const size_t count = fuse_hits(&self->by_vectors, &self->by_keywords, self->request.alpha,
                                   self->request.fuses_by_rank, self->fused);
    return reply_hits(self, 0, self->fused, count);
}

static cmill_status search_snapshot(searching *self) {
    exchange *client = self->exchange;
    const size_t vectors = self->request.queries.count,
                 texts = json_array_size(self->request.texts);
    TRY(open_snapshot(client, &self->view));
    const uint64_t hits =
        (vectors + texts) * min_u64(self->request.top_k, self->view.info.documents);
    client->is_reply_cut = !reserve_memory(client->request, hits * BYTES_PER_HIT);
    if (client->is_reply_cut) return CMILL_OK;
    client->request->reply_size = 0;
    reply_format(client, "{\"num_queries\":%zu,\"results\":[", (size_t)max_u64(vectors, texts));
    TRY(texts == 0     ? search_by_vectors(self)
        : vectors == 0 ? search_by_keywords(self)
                       : search_by_both(self));
    reply_format(client, "]}");
    return CMILL_OK;
}

static cmill_status run_search(void *state) {
    searching *self = state;
    const cmill_status status = search_snapshot(self);
    close_snapshot(self->exchange, &self->view);
    return status;
}

/* A collection that was not made through the server gets its index of keywords when that is first
 * needed. Another request may have made it meanwhile. */
static cmill_status index_keywords(write_job *job, cmill_transaction *transaction, cmill_run *run) {
    cmill_documents hits = {.struct_size = sizeof hits};
    const cmill_status status =
        cmill_transaction_search_keywords(transaction, "", NULL, 0, &hits, run, NULL);
    cmill_free(hits.items);
    if (status == CMILL_OK) return CMILL_OK;
    cmill_error *error = &job->exchange->error;
    json_t *config;
    TRY(read_config(transaction, &config, error));
    const char *tokenizer = json_string_value(json_object_get(config, "fts_tokenizer"));
    const cmill_status indexed = cmill_transaction_index_keywords(
        transaction, tokenizer ? tokenizer : "unicode61", run, error);
    json_decref(config);
    return indexed;
}

static cmill_status read_and_search(searching *self, bool needs_condition) {
    exchange *client = self->exchange;
    TRY(read_search_request(&client->body, &self->request, &client->error));
    if (needs_condition && !self->request.filter.filter.condition)
        return FAIL_INPUT(&client->error, "give filter_condition");
    const cmill_status status = search_and_wait(client->service->searches, run_search, self);
    if (!self->lacks_keywords) return status;
    TRY(write_and_wait(&(write_job){.exchange = client, .make = index_keywords}));
    return search_and_wait(client->service->searches, run_search, self);
}

static cmill_status answer_search(exchange *client, bool needs_condition) {
    searching self = {.exchange = client,
                      .by_vectors.struct_size = sizeof self.by_vectors,
                      .by_keywords.struct_size = sizeof self.by_keywords};
    const cmill_status status = read_and_search(&self, needs_condition);
    free(self.fused);
    cmill_free(self.by_vectors.items);
    cmill_free(self.by_keywords.items);
    release_search_request(&self.request);
    return status;
}

cmill_status search(exchange *self) {
    return answer_search(self, false);
}

cmill_status search_filtered(exchange *self) {
    return answer_search(self, true);
}
