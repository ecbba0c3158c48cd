/* Copies stored metadata into replies. Most rows have every key already, and are not parsed. */
#include "serve/rows.h"

#include "serve/requests.h"

#include <inttypes.h>
#include <string.h>

/* Returns the number of members in the text of a valid JSON object. */
static size_t count_members(const char *text) {
    size_t count = 0, depth = 0;
    for (; *text; text++) {
        depth += *text == '{';
        depth -= *text == '}';
        count += *text == ':' && depth == 1;
        if (*text != '"') continue;
        for (text++; *(text += strcspn(text, "\"\\")) == '\\' && text[1];) text += 2;
        if (!*text) break;
    }
    return count;
}

static void reply_row(exchange *self, const cmill_document *document, const json_t *keys) {
    const char *text = document->metadata, *end = strrchr(text, '}');
    const size_t count = json_array_size(keys);
    if (end && count > 0 && count_members(text) == count && !strstr(text, "\"" POSITION_KEY "\"")) {
        reply_bytes(self, text, (size_t)(end - text));
        reply_format(self, ",\"" POSITION_KEY "\":%" PRIu64 "}", document->position);
        return;
    }
    json_t *row = json_loads(text, JSON_ALLOW_NUL, NULL);
    int failures =
        json_object_set_new(row, POSITION_KEY, json_integer((json_int_t)document->position));
    for (size_t i = 0; i < count; i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        if (!json_object_get(row, key)) failures |= json_object_set_new(row, key, json_null());
    }
    if (failures) self->is_reply_cut = true;
    reply_json(self, row);
}

/* Appends the rows of up to DOCUMENTS_PER_READ documents, and reads their metadata if they lack it.
 */
static cmill_status reply_few(exchange *self, const snapshot *view, const cmill_document *documents,
                              size_t count, const json_t *keys) {
    cmill_documents found = {.struct_size = sizeof found};
    if (!documents->metadata) {
        cmill_document_id ids[DOCUMENTS_PER_READ];
        for (size_t i = 0; i < count; i++) ids[i] = documents[i].id;
        TRY(cmill_transaction_find(view->transaction, ids, count, CMILL_WITH_METADATA, &found,
                                   &self->run, &self->error));
        documents = found.items;
    }
    for (size_t i = 0; i < count; i++) {
        if (i > 0) reply_bytes(self, ",", 1);
        reply_row(self, &documents[i], keys);
    }
    cmill_free(found.items);
    return CMILL_OK;
}

cmill_status read_keys(cmill_transaction *transaction, json_t **keys, cmill_error *error) {
    *keys = NULL;
    char *text;
    TRY(cmill_transaction_list_keys(transaction, &text, error));
    *keys = json_loads(text, 0, NULL);
    cmill_free(text);
    return *keys ? CMILL_OK : FAIL_MEMORY(error, "the keys");
}

cmill_status reply_rows(exchange *self, const snapshot *view, const cmill_document *documents,
                        size_t count) {
    json_t *keys;
    TRY(read_keys(view->transaction, &keys, &self->error));
    reply_bytes(self, "[", 1);
    cmill_status status = CMILL_OK;
    for (size_t first = 0; first < count && status == CMILL_OK && !self->is_reply_cut;
         first += DOCUMENTS_PER_READ) {
        if (first > 0) reply_bytes(self, ",", 1);
        status = reply_few(self, view, documents + first,
                           min_u64(DOCUMENTS_PER_READ, count - first), keys);
    }
    reply_bytes(self, "]", 1);
    json_decref(keys);
    return status;
}

void reply_positions(exchange *self, const cmill_document *documents, size_t count) {
    reply_bytes(self, "[", 1);
    for (size_t i = 0; i < count; i++)
        reply_format(self, "%s%" PRIu64, i ? "," : "", documents[i].position);
    reply_bytes(self, "]", 1);
}
