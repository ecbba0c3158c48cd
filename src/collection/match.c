/* Finds the token of a document that each token of a query matches best, for highlighting. */
#include "collection/documents.h"
#include "index/validate.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    cmill_transaction *transaction;
    token_input query;
    row_block block; /* of the query's tokens */
    pages decoded;   /* one token of the document */
} matching;

static cmill_status open_query(matching *self, const cmill_plaid_tokens *query, uint64_t count) {
    api_call *call = call_of(self->transaction);
    const size_t width = self->transaction->view->state.width;
    TRY(cmill_tokens_open(call, &self->query, query));
    const row_source *rows = &self->query.rows;
    if (rows->rows != count)
        return FAIL_INPUT(call->error, "count is %" PRIu64 ", but the query has %" PRIu64 " tokens",
                          count, rows->rows);
    if (width != 0) TRY(cmill_assign_check_width(rows, width, "the collection", call->error));
    return cmill_validate_rows(call,
                               (validation_plan){.tokens = &self->query, .takes_any_length = true});
}

static cmill_status match_block(matching *self, stored_document document,
                                cmill_token_match *matches) {
    const row_block *block = &self->block;
    float *decoded = (void *)self->decoded.data;
    for (size_t i = 0; i < block->count; i++) matches[i] = (cmill_token_match){-1, -INFINITY};
    const uint64_t length = document_length(document.segment, document.place);
    cmill_call_begin_stage(call_of(self->transaction), "matching", "vectors", length);
    for (uint64_t token = 0; token < length; token++) {
        TRY(cmill_call_report(call_of(self->transaction), token));
        cmill_view_decode(self->transaction->view, document, token, decoded);
        for (size_t i = 0; i < block->count; i++) {
            const double score =
                cmill_row_product(block->rows + i * block->width, decoded, block->width);
            if (score > matches[i].score) matches[i] = (cmill_token_match){(int64_t)token, score};
        }
    }
    return CMILL_OK;
}

static cmill_status match(matching *self, const cmill_plaid_tokens *query,
                          const cmill_document_id *id, cmill_token_match *matches, uint64_t count) {
    api_call *call = call_of(self->transaction);
    REQUIRE_POINTER(id, call->error);
    uint64_t place;
    TRY(cmill_find_place(self->transaction, id, NULL, &place));
    TRY(open_query(self, query, count));
    if (count == 0) return CMILL_OK;
    REQUIRE_POINTER(matches, call->error);
    const row_source *rows = &self->query.rows;
    TRY(cmill_block_open(call, &self->block, rows));
    TRY(cmill_pages_reserve(&self->decoded, rows->columns * sizeof(float), "a token", call->error));
    for (uint64_t first = 0; first < count; first += self->block.count) {
        TRY(cmill_block_read(&self->block, rows, first, call->error));
        TRY(match_block(self, document_at(self->transaction->view, place), matches + first));
    }
    return CMILL_OK;
}

cmill_status cmill_transaction_match(cmill_transaction *transaction,
                                     const cmill_plaid_tokens *query, const cmill_document_id *id,
                                     cmill_token_match *matches, uint64_t count, cmill_run *run,
                                     cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    matching self = {.transaction = transaction};
    const cmill_status status = match(&self, query, id, matches, count);
    cmill_pages_release(&self.decoded);
    cmill_pages_release(&self.block.memory);
    cmill_tokens_close(&self.query);
    return cmill_operation_end(&op, status);
}
