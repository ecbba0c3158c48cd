/* The statements on the table `documents`, and the checks of a new document's id. */
#include "collection/documents.h"

#include "collection/metadata/keywords.h"
#include "format/unlabelled_text.h"

#include <inttypes.h>

cmill_error cmill_name_document(const cmill_document_id *id) {
    enum { MAX_SHOWN = 100 };
    cmill_error name;
    if (id->text)
        cmill_error_format(&name, "document '%.*s%s'", (int)min_u64(id->size, MAX_SHOWN), id->text,
                           id->size > MAX_SHOWN ? "..." : "");
    else
        cmill_error_format(&name, "document %" PRId64, id->number);
    return name;
}

static void bind_id(sqlite3_stmt *statement, int parameter, const cmill_document_id *id) {
    if (id->text)
        sqlite3_bind_text(statement, parameter, id->text, (int)id->size, SQLITE_STATIC);
    else
        sqlite3_bind_int64(statement, parameter, id->number);
}

cmill_status cmill_find_number(cmill_transaction *self, const cmill_document_id *id, bool *is_there,
                               uint64_t *number) {
    *is_there = false;
    if (id->text && id->size > CMILL_COLLECTION_MAX_ID_BYTES) return CMILL_OK;
    sqlite3_stmt *row;
    TRY(cmill_database_query(self->connection, "SELECT number FROM documents WHERE id = ?", NULL, 0,
                             &row));
    bind_id(row, 1, id);
    TRY(cmill_database_step(self->connection, row, is_there));
    if (*is_there) *number = (uint64_t)sqlite3_column_int64(row, 0);
    sqlite3_reset(row);
    return CMILL_OK;
}

cmill_status cmill_find_place(cmill_transaction *self, const cmill_document_id *id, bool *is_there,
                              uint64_t *place) {
    bool is_found;
    uint64_t number = 0;
    TRY(cmill_find_number(self, id, &is_found, &number));
    if (is_there) *is_there = is_found;
    if (!is_found && is_there) return CMILL_OK;
    if (!is_found)
        return FAIL_BECAUSE(error_of(self), CMILL_ERROR_INPUT, CMILL_CAUSE_UNKNOWN_ID,
                            "the collection has no %.500s", cmill_name_document(id).message);
    if (cmill_view_find_number(self->view, number, place) && has_bit(self->view->live, *place))
        return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(error_of(self), self->connection->path,
                                   "has a document that no segment has");
}

static cmill_status check_id(const cmill_document_id *id, cmill_error *error) {
    if (!id->text) return CMILL_OK;
    if (id->size > CMILL_COLLECTION_MAX_ID_BYTES)
        return FAIL_INPUT(error, "the id has %" PRIu64 " bytes; give at most %d", id->size,
                          CMILL_COLLECTION_MAX_ID_BYTES);
    if (cmill_utf8_valid_end(id->text, id->text + id->size) != id->text + id->size)
        return FAIL_INPUT(error, "the id is not UTF-8");
    return CMILL_OK;
}

static cmill_status insert_rows(cmill_transaction *self, field_writer *fields, uint64_t number,
                                const cmill_document_id *id, const char *metadata) {
    TRY(check_id(id, error_of(self)));
    json_t *object = NULL;
    if (metadata) TRY(cmill_parse_metadata(metadata, &object, error_of(self)));
    const cmill_status status = cmill_fields_write(fields, number, object);
    json_decref(object);
    TRY(status);
    sqlite3_stmt *insert;
    TRY(cmill_database_query(self->connection, "INSERT INTO documents VALUES (?, ?, ?)",
                             INTEGERS((int64_t)number), &insert));
    bind_id(insert, 2, id);
    sqlite3_bind_text(insert, 3, metadata, -1, SQLITE_STATIC);
    return cmill_database_step(self->connection, insert, NULL);
}

cmill_status cmill_insert_document(cmill_transaction *self, field_writer *fields, uint64_t number,
                                   const cmill_document_id *id, const char *metadata) {
    self->has_changed = true;
    const cmill_status status = insert_rows(self, fields, number, id, metadata);
    if (status != CMILL_ERROR_INPUT) return status;
    return cmill_fail_in(error_of(self), status, cmill_name_document(id).message);
}

cmill_status cmill_delete_document(cmill_transaction *self, uint64_t number) {
    database *connection = self->connection;
    self->is_stale = self->has_changed = true;
    TRY(cmill_database_run(connection, "DELETE FROM documents WHERE number = ?",
                           INTEGERS((int64_t)number)));
    TRY(cmill_database_run(connection, "DELETE FROM fields WHERE number = ?",
                           INTEGERS((int64_t)number)));
    TRY(cmill_keywords_delete(connection, number));
    return cmill_database_run(connection, "INSERT INTO deletions VALUES (?, ?)",
                              INTEGERS((int64_t)number, (int64_t)next_generation(self)));
}
