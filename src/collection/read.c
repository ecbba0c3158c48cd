/* The calls that read a collection without searching: its sizes, its documents and their vectors.
 */
#include "base/sized.h"
#include "collection/documents.h"
#include "collection/results.h"
#include "collection/selection.h"

#include <inttypes.h>
#include <stdlib.h>

/* SQLite compiles these two statements anew each time, so a reader keeps their result until the
 * database changes. */
static cmill_status measure_database(cmill_transaction *self) {
    database *connection = self->connection;
    unsigned version = 0;
    sqlite3_file_control(connection->handle, NULL, SQLITE_FCNTL_DATA_VERSION, &version);
    if (!self->writes && connection->is_measured && connection->measured_version == version)
        return CMILL_OK;
    int64_t pages_count = 0, page_size = 0;
    TRY(cmill_database_integer(connection, "PRAGMA page_count", &pages_count));
    TRY(cmill_database_integer(connection, "PRAGMA page_size", &page_size));
    connection->size = (uint64_t)(pages_count * page_size);
    connection->measured_version = version;
    connection->is_measured = !self->writes;
    return CMILL_OK;
}

static cmill_status describe(cmill_transaction *self, cmill_collection_info *info) {
    const collection_view *view = self->view;
    TRY(cmill_sized_check(info, "info", error_of(self)));
    int64_t keys = 0;
    TRY(cmill_database_integer(self->connection, "SELECT max(number) FROM keys", &keys));
    TRY(measure_database(self));
    cmill_collection_info ours = {.documents = view->total.documents,
                                  .tokens = view->total.tokens,
                                  .raw_tokens =
                                      cmill_view_count(view, view->first_raw, view->count).tokens,
                                  .segments = view->count,
                                  .centroids = view->codebook->centroid_count,
                                  .keys = (uint64_t)keys,
                                  .bytes = self->connection->size,
                                  .generation = self->first_view->state.generation,
                                  .width = (uint32_t)view->state.width,
                                  .nbits = view->state.nbits};
    for (size_t i = 0; i < view->count; i++) {
        const segment_shape *shape = &view->segments[i]->header.shape;
        ours.deleted += shape->documents - view->counts[i].documents;
        ours.bytes += section_offset(shape, SECTIONS);
    }
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}

cmill_status cmill_transaction_describe(cmill_transaction *transaction, cmill_collection_info *info,
                                        cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, NULL, error));
    return cmill_operation_end(&op, describe(transaction, info));
}

static cmill_status list_keys(cmill_transaction *self, char **keys) {
    REQUIRE_POINTER(keys, error_of(self));
    field_writer fields;
    cmill_status status = cmill_fields_open(&fields, self->connection);
    json_t *names = json_array(), *number;
    const char *key;
    json_object_foreach(fields.numbers, key, number) json_array_append_new(names, json_string(key));
    if (status == CMILL_OK && json_array_size(names) == json_object_size(fields.numbers))
        *keys = cmill_json_text(names);
    if (status == CMILL_OK && !*keys) status = FAIL_MEMORY(error_of(self), "the keys");
    json_decref(names);
    cmill_fields_close(&fields);
    return status;
}

cmill_status cmill_transaction_list_keys(cmill_transaction *transaction, char **keys,
                                         cmill_error *error) {
    if (keys) *keys = NULL;
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, NULL, error));
    return cmill_operation_end(&op, list_keys(transaction, keys));
}

/* ---- Documents ---- */

static cmill_status list_selected(result_list *list, const uint64_t *bitmap) {
    const collection_view *view = list->transaction->view;
    uint64_t count = 0;
    for (size_t word = 0; word < view->words; word++)
        count += (uint64_t)__builtin_popcountll(bitmap[word]);
    TRY(cmill_results_reserve(list, count));
    FOR_EACH_BIT(place, bitmap, 0, place_count(view)) TRY(cmill_results_add(list, place, 0, 0));
    return CMILL_OK;
}

cmill_status cmill_transaction_list(cmill_transaction *transaction, const cmill_filter *filter,
                                    uint32_t flags, cmill_documents *documents, cmill_run *run,
                                    cmill_error *error) {
    cmill_results_clear(documents);
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    result_list list;
    uint64_t *bitmap = NULL;
    cmill_status status = cmill_results_start(&list, transaction, flags, documents);
    if (status == CMILL_OK) status = cmill_select(transaction, filter, &bitmap);
    if (status == CMILL_OK) status = list_selected(&list, bitmap);
    free(bitmap);
    return cmill_operation_end(&op, cmill_results_end(&list, documents, status));
}

static cmill_status find_each(result_list *list, const cmill_document_id *ids, uint64_t count) {
    if (count > 0) REQUIRE_POINTER(ids, error_of(list->transaction));
    TRY(cmill_results_reserve(list, count));
    for (uint64_t i = 0, place; i < count; i++) {
        TRY(cmill_find_place(list->transaction, &ids[i], NULL, &place));
        TRY(cmill_results_add(list, place, 0, 0));
    }
    return CMILL_OK;
}

cmill_status cmill_transaction_find(cmill_transaction *transaction, const cmill_document_id *ids,
                                    uint64_t count, uint32_t flags, cmill_documents *documents,
                                    cmill_run *run, cmill_error *error) {
    cmill_results_clear(documents);
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    result_list list;
    cmill_status status = cmill_results_start(&list, transaction, flags, documents);
    if (status == CMILL_OK) status = find_each(&list, ids, count);
    return cmill_operation_end(&op, cmill_results_end(&list, documents, status));
}

/* ---- Vectors ---- */

static cmill_status decode(cmill_transaction *self, const cmill_document_id *ids, uint64_t count,
                           float *vectors, uint64_t rows) {
    const collection_view *view = self->view;
    if (count > 0) REQUIRE_POINTER(ids, error_of(self));
    if (rows > 0) REQUIRE_POINTER(vectors, error_of(self));
    cmill_call_begin_stage(call_of(self), "decoding", "vectors", rows);
    uint64_t done = 0;
    for (uint64_t i = 0, place; i < count; i++) {
        TRY(cmill_call_report(call_of(self), min_u64(done, rows)));
        TRY(cmill_find_place(self, &ids[i], NULL, &place));
        const stored_document document = document_at(view, place);
        const uint64_t length = document_length(document.segment, document.place);
        for (uint64_t token = 0; token < length && done + length <= rows; token++)
            cmill_view_decode(view, document, token, vectors + (done + token) * view->state.width);
        done += length;
    }
    if (done == rows) return CMILL_OK;
    return FAIL_INPUT(error_of(self),
                      "rows is %" PRIu64 ", but the documents have %" PRIu64 " tokens", rows, done);
}

cmill_status cmill_transaction_decode(cmill_transaction *transaction, const cmill_document_id *ids,
                                      uint64_t count, float *vectors, uint64_t rows, cmill_run *run,
                                      cmill_error *error) {
    operation op;
    TRY(cmill_operation_begin(&op, transaction, false, run, error));
    return cmill_operation_end(&op, decode(transaction, ids, count, vectors, rows));
}
