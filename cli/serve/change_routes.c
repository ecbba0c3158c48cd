/* The routes that add and delete documents, and update their metadata. Adding and deleting answer
 * with 202 and a sentence, as next-plaid's clients expect, although the change has been made by
 * then. */
#include "serve/handlers.h"
#include "serve/rows.h"
#include "serve/write_queue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

cmill_status add_documents(exchange *self) {
    add_request request = {0};
    cmill_status status = read_add_request(&self->body, &request, &self->error);
    if (status == CMILL_OK)
        status = write_and_wait(&(write_job){.exchange = self, .addition = &request});
    if (status == CMILL_OK) {
        self->request->status = 202;
        reply_format(self, "\"Update complete: %zu document%s added.\"", request.documents.count,
                     request.documents.count == 1 ? " was" : "s were");
    }
    release_add_request(&request);
    return status;
}

typedef struct {
    request_filter filter;
    json_t *updates;
    uint64_t count;
    bool names_unknown_key;
} conditional_change;

static cmill_status require_documents(const write_job *job, cmill_transaction *transaction) {
    cmill_collection_info info = {.struct_size = sizeof info};
    TRY(cmill_transaction_describe(transaction, &info, &job->exchange->error));
    return info.width > 0 ? CMILL_OK : fail_no_documents_yet(job->exchange);
}

static cmill_status make_conditional_change(exchange *self, conditional_change *change,
                                            change_maker *make) {
    TRY(read_filter(self->body.object, (filter_keys){NULL, "condition", "parameters"},
                    &change->filter, &self->error));
    if (!change->filter.filter.condition) return FAIL_INPUT(&self->error, "give a condition");
    return write_and_wait(&(write_job){.exchange = self, .make = make, .state = change});
}

/* ---- Deleting ---- */

static cmill_status delete_matching(write_job *job, cmill_transaction *transaction,
                                    cmill_run *run) {
    conditional_change *change = job->state;
    cmill_error *error = &job->exchange->error;
    TRY(require_documents(job, transaction));
    const cmill_status status =
        cmill_transaction_delete(transaction, &change->filter.filter, &change->count, run, error);
    /* LangChain deletes by its own key before every addition, the first included. */
    change->names_unknown_key =
        status == CMILL_ERROR_INPUT && cmill_error_cause(error) == CMILL_CAUSE_UNKNOWN_KEY;
    return change->names_unknown_key ? CMILL_OK : status;
}

cmill_status delete_documents(exchange *self) {
    conditional_change change = {0};
    const cmill_status status = make_conditional_change(self, &change, delete_matching);
    release_filter(&change.filter);
    TRY(status);
    self->request->status = 202;
    if (change.names_unknown_key)
        reply_json(self, json_sprintf("No documents match, so none was deleted: %s.",
                                      self->error.message));
    else if (change.count == 0)
        reply_format(self, "\"No documents match, so none was deleted.\"");
    else
        reply_format(self, "\"Delete complete: %" PRIu64 " document%s deleted.\"", change.count,
                     change.count == 1 ? " was" : "s were");
    return CMILL_OK;
}

/* ---- Updating ---- */

/* As in next-plaid, an update may set only keys that exist, which catches a misspelt one. */
static cmill_status check_updated_keys(cmill_transaction *transaction, json_t *updates,
                                       cmill_error *error) {
    json_t *keys, *value;
    TRY(read_keys(transaction, &keys, error));
    const char *key, *unknown = NULL;
    json_object_foreach(updates, key, value) {
        size_t i = 0;
        while (i < json_array_size(keys) &&
               strcmp(key, json_string_value(json_array_get(keys, i))) != 0)
            i++;
        if (i < json_array_size(keys) && strcmp(key, POSITION_KEY) != 0) continue;
        unknown = key;
        break;
    }
    json_decref(keys);
    if (!unknown) return CMILL_OK;
    return FAIL_INPUT(error,
                      "updates has " QUOTED_FORMAT ", which is not a key of the index's metadata",
                      unknown);
}

static cmill_status update_each(cmill_transaction *transaction, const cmill_documents *documents,
                                const json_t *updates, cmill_run *run, cmill_error *error) {
    char *text = json_dumps(updates, JSON_COMPACT);
    cmill_document_id *ids = calloc(documents->count + 1, sizeof *ids);
    const char **changes = calloc(documents->count + 1, sizeof *changes);
    const bool has_room = text && ids && changes;
    for (size_t i = 0; has_room && i < documents->count; i++) {
        ids[i] = documents->items[i].id;
        changes[i] = text;
    }
    const cmill_status status =
        has_room ? cmill_transaction_update_metadata(transaction, ids, changes, documents->count, 0,
                                                     run, error)
                 : FAIL_MEMORY(error, "the updates");
    free(text);
    free(ids);
    free(changes);
    return status;
}

static cmill_status update_matching(write_job *job, cmill_transaction *transaction,
                                    cmill_run *run) {
    conditional_change *change = job->state;
    cmill_error *error = &job->exchange->error;
    TRY(require_documents(job, transaction));
    TRY(check_updated_keys(transaction, change->updates, error));
    cmill_documents documents = {.struct_size = sizeof documents};
    TRY(cmill_transaction_list(transaction, &change->filter.filter, 0, &documents, run, error));
    change->count = documents.count;
    const cmill_status status = update_each(transaction, &documents, change->updates, run, error);
    cmill_free(documents.items);
    return status;
}

cmill_status update_metadata(exchange *self) {
    conditional_change change = {0};
    TRY(read_member(self->body.object, "updates", JSON_OBJECT, &change.updates, &self->error));
    if (!change.updates) return FAIL_INPUT(&self->error, "give updates, as an object");
    const cmill_status status = make_conditional_change(self, &change, update_matching);
    release_filter(&change.filter);
    TRY(status);
    reply_format(self, "{\"updated\":%" PRIu64 "}", change.count);
    return CMILL_OK;
}
