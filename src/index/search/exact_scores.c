/* Decodes documents into float32 and scores them, on as many threads as that pays for. */
#include "index/search/exact_scores.h"

#include <math.h>

typedef struct {
    float *best; /* each query token's highest score so far */
    float *decoded;
} workspace;

static uint64_t lay_out(workspace *self, uint8_t *base, const search_plan *plan) {
    carver memory = {base, 0};
    self->best =
        carve(&memory, round_up(plan->longest, plan->kernel->panel_tokens) * sizeof(float));
    self->decoded = carve(&memory, plan->kernel->tile_tokens * plan->corpus->width * sizeof(float));
    return memory.size;
}

uint64_t cmill_exact_workspace_size(const search_plan *plan) {
    workspace unused;
    return lay_out(&unused, NULL, plan);
}

typedef struct {
    const search_query *query;
    scored_id *documents;
} scoring;

static cmill_status score_document(const search_query *query, query_thread *thread,
                                   workspace memory, scored_id *item) {
    const search_corpus *corpus = query->corpus;
    const search_kernel *kernel = query->plan->kernel;
    const query_tokens all = tokens_from(query, 0, query->count);
    const uint64_t token_work = all.padded_count * corpus->width;
    const uint64_t step = round_up(divide_up(WORK_PER_POLL, token_work), kernel->tile_tokens);
    const token_span document = tokens_of(corpus, item->id);
    for (size_t token = 0; token < all.padded_count; token++) memory.best[token] = -INFINITY;
    for (uint64_t first = 0; first < document.count; first += step) {
        const token_span tokens = tokens_within(corpus, document, first, step);
        kernel->score_tokens(corpus, all, tokens, memory.decoded, memory.best);
        TRY(count_work(thread, tokens.count * token_work));
    }
    item->score = sum_in_order(memory.best, all.count);
    return CMILL_OK;
}

static cmill_status score_documents(const void *state, query_thread *thread, size_t first,
                                    size_t end) {
    const scoring *self = state;
    workspace memory;
    lay_out(&memory, workspace_of(thread), self->query->plan);
    for (size_t i = first; i < end; i++) {
        if (i + 1 < end) prefetch_document(self->query->corpus, self->documents[i + 1].id, true);
        TRY(score_document(self->query, thread, memory, &self->documents[i]));
    }
    return CMILL_OK;
}

cmill_status cmill_score_exactly(const search_query *query, scored_id *documents, size_t count,
                                 shortlist *best) {
    const size_t padded = round_up(query->count, BYTE_BLOCK_TOKENS);
    const double work =
        (double)(count * padded * query->corpus->width) * mean_length(query->corpus);
    TRY(cmill_query_share(query, cmill_query_threads_for(query, work), score_documents,
                          &(scoring){query, documents}, count));
    for (size_t i = 0; i < count; i++) shortlist_offer(best, documents[i]);
    return CMILL_OK;
}
