/* Reads the ids and metadata of found documents into one growing allocation. */
#include "collection/results.h"

#include "base/sized.h"

#include <stdlib.h>

void cmill_results_clear(cmill_documents *documents) {
    if (cmill_sized_check(documents, "documents", NULL) == CMILL_OK)
        cmill_sized_write(documents, &(cmill_documents){0}, sizeof *documents);
}

cmill_status cmill_results_start(result_list *list, cmill_transaction *transaction, uint32_t flags,
                                 const cmill_documents *documents) {
    *list = (result_list){.transaction = transaction, .with_metadata = flags & CMILL_WITH_METADATA};
    TRY(cmill_check_flags(flags, CMILL_WITH_METADATA, error_of(transaction)));
    return cmill_sized_check(documents, "documents", error_of(transaction));
}

cmill_status cmill_results_reserve(result_list *list, uint64_t capacity) {
    enum { USUAL_TEXT = 32 };
    list->items = calloc(capacity + 1, sizeof *list->items + USUAL_TEXT);
    if (!list->items) return FAIL_MEMORY(error_of(list->transaction), "the results");
    list->capacity = capacity;
    list->size = (capacity + 1) * sizeof *list->items;
    list->allocated = list->size + (capacity + 1) * USUAL_TEXT;
    cmill_call_begin_stage(call_of(list->transaction), "reading documents", "documents", capacity);
    return CMILL_OK;
}

/* Appends the text of a column, and sets *offset to where it starts, which is never 0. */
static cmill_status copy_text(result_list *self, sqlite3_stmt *row, int column,
                              const char **offset) {
    const unsigned char *text = sqlite3_column_text(row, column);
    const size_t size = (size_t)sqlite3_column_bytes(row, column) + 1;
    if (text && self->size + size > self->allocated) {
        const size_t allocated = self->size + size + self->allocated / 2;
        cmill_document *grown = realloc(self->items, allocated);
        if (!grown) return FAIL_MEMORY(error_of(self->transaction), "the results");
        self->items = grown;
        self->allocated = allocated;
    }
    if (!text) return FAIL_MEMORY(error_of(self->transaction), "the results");
    memcpy((char *)self->items + self->size, text, size);
    *offset = (const char *)(uintptr_t)self->size;
    self->size += size;
    return CMILL_OK;
}

cmill_status cmill_results_add(result_list *list, uint64_t place, uint64_t query, double score) {
    const collection_view *view = list->transaction->view;
    database *connection = list->transaction->connection;
    TRY(cmill_call_report(connection->call, list->count));
    sqlite3_stmt *row;
    bool has_row;
    TRY(cmill_database_query(
        connection,
        list->with_metadata ? "SELECT id, ifnull(metadata, '{}') FROM documents WHERE number = ?"
                            : "SELECT id FROM documents WHERE number = ?",
        INTEGERS((int64_t)number_at(view, place)), &row));
    TRY(cmill_database_step(connection, row, &has_row));
    if (!has_row)
        return FAIL_DAMAGED_COLLECTION(connection->call->error, connection->path,
                                       "lacks a document that a segment has");
    cmill_document item = {.position = position_at(view, place),
                           .tokens = length_at(view, place),
                           .query = query,
                           .score = score};
    if (sqlite3_column_type(row, 0) == SQLITE_INTEGER) {
        item.id.number = sqlite3_column_int64(row, 0);
    } else {
        TRY(copy_text(list, row, 0, &item.id.text));
        item.id.size = (uint64_t)sqlite3_column_bytes(row, 0);
    }
    if (list->with_metadata) TRY(copy_text(list, row, 1, &item.metadata));
    list->items[list->count++] = item;
    return CMILL_OK;
}

cmill_status cmill_results_end(result_list *list, cmill_documents *documents, cmill_status status) {
    if (status != CMILL_OK) {
        free(list->items);
        return status;
    }
    const char *base = (const char *)list->items;
    for (uint64_t i = 0; i < list->count; i++) {
        cmill_document *item = &list->items[i];
        if (item->id.text) item->id.text = base + (uintptr_t)item->id.text;
        if (item->metadata) item->metadata = base + (uintptr_t)item->metadata;
    }
    const cmill_documents ours = {
        .count = list->count, .queries = list->queries, .items = list->items};
    cmill_sized_write(documents, &ours, sizeof ours);
    return CMILL_OK;
}
