/* Adds documents. Their tokens go into a raw segment while the collection has few raw ones.
 * Otherwise they and all the raw ones are encoded together, into a segment that replaces the raw
 * segments. */
#include "base/sized.h"
#include "collection/documents.h"
#include "collection/encoding/encoder.h"
#include "collection/encoding/growth.h"
#include "collection/encoding/raw_rows.h"
#include "index/build/documents.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    cmill_transaction *transaction;
    cmill_new_documents given;
    bool replaces;
    uint64_t first_number; /* of the new documents */
    int64_t first_id;      /* if the caller gave no ids */
    token_input tokens;
    field_writer fields;
    segment_writer writer;
    raw_rows raw;
    centroid_set settled;
    batch_encoder encoder;
    row_block block;
} addition;

static cmill_document_id id_of(const addition *self, uint64_t i) {
    return self->given.ids ? self->given.ids[i]
                           : (cmill_document_id){.number = self->first_id + (int64_t)i};
}

/* ---- Checking ---- */

/* Puts the document and the token before a message about one row. */
static void name_bad_row(const addition *self, cmill_error *error) {
    const int64_t row = cmill_error_row(error);
    length_reader reader = {.input = &self->tokens};
    for (uint64_t i = 0, length; row >= 0 && i < self->given.count; i++) {
        const uint64_t first = reader.stored_rows;
        if (cmill_next_length(&reader, &length, NULL) != CMILL_OK) return;
        if (reader.stored_rows <= (uint64_t)row) continue;
        const cmill_document_id id = id_of(self, i);
        cmill_error_reword(error, "%.200s, token %" PRIu64 ": %s", cmill_name_document(&id).message,
                           (uint64_t)row - first, error->message);
        return;
    }
}

static cmill_status check_width(const addition *self) {
    cmill_transaction *transaction = self->transaction;
    const collection_state *state = &transaction->view->state;
    const row_source *rows = &self->tokens.rows;
    if (rows->columns == state->width) return CMILL_OK;
    if (state->width != 0)
        return FAIL_INPUT(error_of(transaction),
                          PATH_FORMAT " has width %" PRIu64 " but the collection has width %zu; "
                                      "encode all documents with one model",
                          rows->name, rows->columns, state->width);
    TRY(cmill_packing_check(state->nbits, rows->columns, error_of(transaction)));
    transaction->is_stale = true;
    return cmill_database_run(transaction->connection, "UPDATE state SET width = ?",
                              INTEGERS((int64_t)rows->columns));
}

static cmill_status check_rows(addition *self) {
    api_call *call = call_of(self->transaction);
    if (self->tokens.rows.rows == 0) return CMILL_OK;
    TRY(check_width(self));
    build_context build;
    TRY(cmill_build_open(&build, call, &self->tokens, NULL));
    build.memory.temp = self->transaction->collection->paths.folder;
    TRY(cmill_build_plan(&build, 0));
    const cmill_status status = cmill_validate_documents(&build, &self->tokens, NULL, 0);
    if (status == CMILL_ERROR_INPUT) name_bad_row(self, call->error);
    return status;
}

static cmill_status choose_first_id(addition *self) {
    /* SQLite sorts every number before any text. */
    int64_t highest = -1;
    TRY(cmill_database_integer(self->transaction->connection,
                               "SELECT max(id) FROM documents WHERE id < ''", &highest));
    if (highest > INT64_MAX - (int64_t)self->given.count - 1)
        return FAIL_INPUT(error_of(self->transaction), "no numbers are left for ids; give ids");
    self->first_id = highest + 1;
    return CMILL_OK;
}

static cmill_status check_input(addition *self, const cmill_new_documents *documents) {
    api_call *call = call_of(self->transaction);
    TRY(SIZED_READ(&self->given, documents, call->error));
    TRY(cmill_tokens_open(call, &self->tokens, self->given.tokens));
    TRY(cmill_tokens_check_lengths(call, &self->tokens));
    if (self->tokens.document_count != self->given.count)
        return FAIL_INPUT(call->error, "there are %" PRIu64 " ids, but %" PRIu64 " documents",
                          self->given.count, self->tokens.document_count);
    if (place_count(self->transaction->view) + self->given.count + 64 > CMILL_PLAID_MAX_DOCUMENTS)
        return FAIL_INPUT(call->error, "a collection holds fewer than %d documents",
                          CMILL_PLAID_MAX_DOCUMENTS);
    TRY(cmill_context_require_devices(call->context, call->error));
    if (!self->given.ids) TRY(choose_first_id(self));
    return check_rows(self);
}

/* ---- The database ---- */

static cmill_status make_way(const addition *self, const cmill_document_id *id) {
    cmill_error *error = error_of(self->transaction);
    bool is_there;
    uint64_t number = 0;
    TRY(cmill_find_number(self->transaction, id, &is_there, &number));
    if (!is_there) return CMILL_OK;
    if (number >= self->first_number)
        return FAIL_INPUT(error, "%.500s is given twice; give each id once",
                          cmill_name_document(id).message);
    if (self->replaces) return cmill_delete_document(self->transaction, number);
    return FAIL_INPUT(error, "the collection has %.500s already; upsert it, or use --replace",
                      cmill_name_document(id).message);
}

static cmill_status insert_documents(addition *self) {
    cmill_transaction *transaction = self->transaction;
    TRY(cmill_fields_open(&self->fields, transaction->connection));
    cmill_call_begin_stage(call_of(transaction), "storing ids", "documents", self->given.count);
    for (uint64_t i = 0; i < self->given.count; i++) {
        TRY(cmill_call_report(call_of(transaction), i));
        const cmill_document_id id = id_of(self, i);
        TRY(make_way(self, &id));
        TRY(cmill_insert_document(transaction, &self->fields, self->first_number + i, &id,
                                  self->given.metadata ? self->given.metadata[i] : NULL));
    }
    return cmill_database_run(transaction->connection,
                              "UPDATE state SET next_number = next_number + ?",
                              INTEGERS((int64_t)self->given.count));
}

/* ---- The segment ---- */

static cmill_status list_new_documents(addition *self, size_t bucket_set) {
    length_reader reader = {.input = &self->tokens};
    for (uint64_t i = 0, length; i < self->given.count; i++) {
        TRY(cmill_next_length(&reader, &length, error_of(self->transaction)));
        TRY(cmill_segment_writer_add_document(&self->writer, self->first_number + i, length,
                                              bucket_set));
    }
    return CMILL_OK;
}

static cmill_status write_raw(addition *self) {
    cmill_transaction *transaction = self->transaction;
    const row_source *rows = &self->tokens.rows;
    TRY(cmill_transaction_open_segment(
        transaction, &self->writer,
        (segment_shape){.is_raw = true, .documents = self->given.count, .tokens = rows->rows}));
    TRY(list_new_documents(self, 0));
    row_block *block = &self->block;
    if (rows->rows > 0) TRY(cmill_block_open(call_of(transaction), block, rows));
    for (uint64_t first = 0; first < rows->rows; first += block->count) {
        TRY(cmill_block_read(block, rows, first, error_of(transaction)));
        /* Another thread or program may have written to the rows since they were checked. */
        for (const float *row = block->rows; row < block->rows + block->count * block->width;
             row += block->width)
            if (!(cmill_row_product(row, row, block->width) < 2))
                return FAIL_CHANGED(error_of(transaction), VECTORS_CHANGED);
        TRY(cmill_segment_writer_append(&self->writer, SECTION_ROWS, block->rows,
                                        block->count * block->width * sizeof(float)));
    }
    return cmill_transaction_put_segment(transaction, &self->writer, self->first_number,
                                         self->first_number + self->given.count);
}

static cmill_status take_tokens(void *state, const uint32_t *codes, const uint8_t *packed,
                                size_t count) {
    segment_writer *writer = state;
    TRY(cmill_segment_writer_append(writer, SECTION_CODES, codes, count * sizeof *codes));
    return cmill_segment_writer_append(writer, SECTION_ROWS, packed,
                                       count * stored_row_size(&writer->header.shape));
}

static cmill_status write_encoded(addition *self) {
    cmill_transaction *transaction = self->transaction;
    const collection_view *view = transaction->view;
    batch_encoder *encoder = &self->encoder;
    TRY(cmill_raw_rows_open(call_of(transaction), &self->raw, view, &self->tokens.rows));
    *encoder = (batch_encoder){.call = call_of(transaction),
                               .codebook = view->codebook,
                               .rows = &self->raw.all,
                               .old_tokens = cmill_view_count(view, 0, view->first_raw).tokens,
                               .settled = &self->settled};
    TRY(cmill_encoder_train(encoder));
    const segment_shape shape = {
        .documents =
            cmill_view_count(view, view->first_raw, view->count).documents + self->given.count,
        .tokens = self->raw.all.rows,
        .bucket_sets = encoder->bucket_set == view->codebook->bucket_set_count,
        .centroids = encoder->centroid_count,
        .lists = view->codebook->centroid_count + encoder->centroid_count};
    segment_writer *writer = &self->writer;
    TRY(cmill_transaction_open_segment(transaction, writer, shape));
    TRY(cmill_segment_writer_append(writer, SECTION_WEIGHTS, encoder->buckets.weights,
                                    section_size(&writer->header.shape, SECTION_WEIGHTS)));
    TRY(cmill_segment_writer_append(writer, SECTION_CENTROIDS, encoder->centroids,
                                    section_size(&writer->header.shape, SECTION_CENTROIDS)));
    FOR_EACH_BIT(place, view->live, view->first_places[view->first_raw], place_count(view))
        TRY(cmill_segment_writer_add_document(writer, number_at(view, place),
                                              length_at(view, place), encoder->bucket_set));
    TRY(list_new_documents(self, encoder->bucket_set));
    TRY(cmill_encoder_run(encoder, take_tokens, writer));
    if (shape.centroids > 0 || shape.bucket_sets > 0)
        TRY(cmill_transaction_retag_codebook(transaction));
    const uint64_t first = min_u64(view->first_numbers[view->first_raw], self->first_number);
    return cmill_transaction_put_segment(transaction, writer, first,
                                         self->first_number + self->given.count);
}

static cmill_status add(addition *self, const cmill_new_documents *documents, uint32_t flags) {
    cmill_transaction *transaction = self->transaction;
    TRY(cmill_check_flags(flags, CMILL_REPLACE, error_of(transaction)));
    self->replaces = flags & CMILL_REPLACE;
    self->first_number = transaction->view->state.next_number;
    TRY(check_input(self, documents));
    if (self->given.count == 0) return CMILL_OK;
    TRY(insert_documents(self));
    TRY(cmill_transaction_refresh(transaction));
    const collection_view *view = transaction->view;
    const uint64_t raw_tokens = cmill_view_count(view, view->first_raw, view->count).tokens;
    const uint64_t limit = cmill_raw_token_limit(view->codebook->centroid_count);
    if (self->tokens.rows.rows == 0 || raw_tokens + self->tokens.rows.rows <= limit)
        return write_raw(self);
    cmill_collection_swap_settled(transaction->collection, &self->settled);
    const cmill_status status = write_encoded(self);
    cmill_collection_swap_settled(transaction->collection, &self->settled);
    return status;
}

cmill_status cmill_transaction_add(cmill_transaction *transaction,
                                   const cmill_new_documents *documents, uint32_t flags,
                                   cmill_run *run, cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, run, error));
    addition self = {.transaction = transaction};
    const cmill_status status = add(&self, documents, flags);
    op.call.run.done = status == CMILL_OK ? self.tokens.rows.rows : 0;
    cmill_pages_release(&self.block.memory);
    cmill_encoder_close(&self.encoder);
    cmill_centroid_set_close(&self.settled);
    free(self.raw.raw);
    cmill_segment_writer_close(&self.writer);
    cmill_fields_close(&self.fields);
    cmill_tokens_close(&self.tokens);
    return cmill_operation_end(&op, status);
}
