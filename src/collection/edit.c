/* The changes that write no segment: deleting, updating metadata, and clearing. */
#include "collection/documents.h"
#include "collection/selection.h"

#include <stdlib.h>

static cmill_status delete_selected(cmill_transaction *self, const uint64_t *bitmap,
                                    uint64_t *count) {
    const collection_view *view = self->view;
    cmill_call_begin_stage(call_of(self), "deleting", "documents", 0);
    FOR_EACH_BIT(place, bitmap, 0, place_count(view)) {
        TRY(cmill_call_report(call_of(self), *count));
        TRY(cmill_delete_document(self, number_at(view, place)));
        ++*count;
    }
    return CMILL_OK;
}

cmill_status cmill_transaction_delete(cmill_transaction *transaction, const cmill_filter *filter,
                                      uint64_t *deleted, cmill_run *run, cmill_error *error) {
    if (deleted) *deleted = 0;
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, run, error));
    uint64_t *bitmap, count = 0;
    cmill_status status = cmill_select(transaction, filter, &bitmap);
    if (status == CMILL_OK) status = delete_selected(transaction, bitmap, &count);
    free(bitmap);
    op.call.run.done = count;
    TRY(cmill_operation_end(&op, status));
    if (deleted) *deleted = count;
    return CMILL_OK;
}

/* ---- Metadata ---- */

typedef struct {
    cmill_transaction *transaction;
    field_writer fields;
    bool replaces;
    /* These belong to the document that is being updated. */
    json_t *change, *merged;
    char *text;
} metadata_update;

static void forget_document(metadata_update *self) {
    json_decref(self->change);
    json_decref(self->merged);
    free(self->text);
    self->change = self->merged = NULL;
    self->text = NULL;
}

static cmill_status read_old_metadata(metadata_update *self, uint64_t number) {
    database *connection = self->transaction->connection;
    sqlite3_stmt *row;
    TRY(cmill_database_query(connection,
                             "SELECT ifnull(metadata, '{}') FROM documents WHERE number = ?",
                             INTEGERS((int64_t)number), &row));
    TRY(cmill_database_step(connection, row, NULL));
    const char *text = self->replaces ? "{}" : (const char *)sqlite3_column_text(row, 0);
    if (!text) return cmill_database_fail(connection, SQLITE_NOMEM);
    const cmill_status status = cmill_parse_metadata(text, &self->merged, connection->call->error);
    sqlite3_reset(row);
    return status;
}

static cmill_status update_document(metadata_update *self, uint64_t number, const char *change) {
    database *connection = self->transaction->connection;
    cmill_error *error = connection->call->error;
    REQUIRE_POINTER(change, error);
    TRY(cmill_parse_metadata(change, &self->change, error));
    TRY(read_old_metadata(self, number));
    if (json_object_update(self->merged, self->change) == 0)
        self->text = cmill_json_text(self->merged);
    if (!self->text) return FAIL_MEMORY(error, "the metadata");
    if (strlen(self->text) > CMILL_COLLECTION_MAX_METADATA_BYTES)
        return FAIL_INPUT(error,
                          "the metadata would take %zu bytes as JSON; it may take at most %d",
                          strlen(self->text), CMILL_COLLECTION_MAX_METADATA_BYTES);
    self->transaction->has_changed = true;
    TRY(cmill_fields_write(&self->fields, number, self->merged));
    sqlite3_stmt *update;
    TRY(cmill_database_query(connection, "UPDATE documents SET metadata = ?2 WHERE number = ?1",
                             INTEGERS((int64_t)number), &update));
    sqlite3_bind_text(update, 2, self->text, -1, SQLITE_STATIC);
    return cmill_database_step(connection, update, NULL);
}

static cmill_status update_all(metadata_update *self, const cmill_document_id *ids,
                               const char *const *changes, uint64_t count) {
    cmill_transaction *transaction = self->transaction;
    cmill_error *error = error_of(transaction);
    if (count > 0) REQUIRE_POINTER(ids, error);
    if (count > 0) REQUIRE_POINTER(changes, error);
    TRY(cmill_fields_open(&self->fields, transaction->connection));
    cmill_call_begin_stage(call_of(transaction), "updating metadata", "documents", count);
    for (uint64_t i = 0; i < count; i++) {
        TRY(cmill_call_report(call_of(transaction), i));
        uint64_t place;
        TRY(cmill_find_place(transaction, &ids[i], NULL, &place));
        const cmill_status status =
            update_document(self, number_at(transaction->view, place), changes[i]);
        forget_document(self);
        if (status == CMILL_ERROR_INPUT)
            return cmill_fail_in(error, status, cmill_name_document(&ids[i]).message);
        TRY(status);
    }
    return CMILL_OK;
}

cmill_status cmill_transaction_update_metadata(cmill_transaction *transaction,
                                               const cmill_document_id *ids,
                                               const char *const *changes, uint64_t count,
                                               uint32_t flags, cmill_run *run, cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, run, error));
    metadata_update self = {.transaction = transaction, .replaces = flags & CMILL_REPLACE};
    cmill_status status = cmill_check_flags(flags, CMILL_REPLACE, op.call.error);
    if (status == CMILL_OK) status = update_all(&self, ids, changes, count);
    cmill_fields_close(&self.fields);
    return cmill_operation_end(&op, status);
}

/* ---- Clearing ---- */

static cmill_status clear(cmill_transaction *self, uint32_t nbits) {
    if (nbits == 0) nbits = self->view->state.nbits;
    TRY(cmill_packing_check(nbits, 0, error_of(self)));
    TRY(cmill_transaction_put_segment(self, NULL, 0, INT64_MAX));
    TRY(cmill_transaction_retag_codebook(self));
    TRY(cmill_fields_clear(self->connection));
    return cmill_database_execute_format(
        self->connection, "DELETE FROM documents; UPDATE state SET width = 0, nbits = %u", nbits);
}

cmill_status cmill_transaction_clear(cmill_transaction *transaction, uint32_t nbits, cmill_run *run,
                                     cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, true, run, error));
    return cmill_operation_end(&op, clear(transaction, nbits));
}
