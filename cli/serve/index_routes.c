/* The routes that list, make, describe, configure and delete collections. */
#include "framework/output.h"
#include "os/discarded_folder.h"
#include "os/name_calls.h"
#include "os/new_file.h"
#include "serve/handlers.h"
#include "serve/snapshot.h"
#include "serve/write_queue.h"

#include <string.h>

static cmill_status describe(exchange *self, const char *name, const snapshot *view,
                             json_t **description) {
    const cmill_collection_info *info = &view->info;
    json_t *config;
    TRY(read_config(view->transaction, &config, &self->error));
    json_t *limit = json_object_get(config, "max_documents");
    /* A collection whose tokens are all raw has no centroids, and is searched as one partition. */
    *description = json_pack("{s:s, s:I, s:I, s:I, s:f, s:I, s:I, s:b, s:I, s:O*}", "name", name,
                             "num_documents", (json_int_t)info->documents, "num_embeddings",
                             (json_int_t)info->tokens, "num_partitions",
                             (json_int_t)max_u64(info->centroids, 1), "avg_doclen",
                             (double)info->tokens / (double)max_u64(info->documents, 1),
                             "dimension", (json_int_t)info->width, "nbits", (json_int_t)info->nbits,
                             "has_metadata", true, "metadata_count", (json_int_t)info->documents,
                             "max_documents", json_is_integer(limit) ? limit : NULL);
    json_decref(config);
    return *description ? CMILL_OK : FAIL_MEMORY(&self->error, "the reply");
}

cmill_status describe_listed_index(exchange *self, const char *name, json_t **description) {
    snapshot view = {0};
    *description = NULL;
    cmill_status status = open_any_snapshot(self, name, &view);
    if (status == CMILL_OK && view.info.width > 0)
        status = describe(self, name, &view, description);
    close_snapshot(self, &view);
    if (self->request->status == 404) status = CMILL_OK;
    self->code = NULL;
    self->request->status = 200;
    return status;
}

cmill_status get_index(exchange *self) {
    snapshot view = {0};
    json_t *description = NULL;
    cmill_status status = open_snapshot(self, &view);
    if (status == CMILL_OK) status = describe(self, self->name, &view, &description);
    if (status == CMILL_OK) reply_json(self, description);
    close_snapshot(self, &view);
    return status;
}

cmill_status list_indices(exchange *self) {
    json_t *names = catalog_names(&self->service->catalog, &self->error);
    if (!names) return CMILL_ERROR_IO;
    json_t *listed = json_array();
    bool is_wanted = true;
    for (size_t i = 0; i < json_array_size(names) && is_wanted; i++) {
        json_t *name = json_array_get(names, i);
        json_t *description;
        const cmill_status status =
            describe_listed_index(self, json_string_value(name), &description);
        if (status != CMILL_OK && status != CMILL_CANCELLED)
            log_event(self->service->log, "warning", NULL, "warning: %s", self->error.message);
        if (description || status != CMILL_OK) listed = with_item(listed, json_incref(name));
        json_decref(description);
        is_wanted = self->run.progress(NULL, self->run.user);
    }
    json_decref(names);
    reply_json(self, listed);
    return is_wanted ? CMILL_OK : CMILL_CANCELLED;
}

/* ---- Making ---- */

/* Puts a client's settings in place of the defaults. Only three of them change anything. The others
 * are kept so that they can be given back. */
static cmill_status read_settings(const json_t *given, json_t *config, cmill_error *error) {
    static const char *const counts[] = {"nbits", "batch_size", "seed", "start_from_scratch",
                                         "max_documents"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint64_t count = UINT64_MAX;
        TRY(read_count_member(given, counts[i], INT64_MAX, &count, error));
        if (count != UINT64_MAX &&
            json_object_set_new(config, counts[i], json_integer((json_int_t)count)) != 0)
            return FAIL_MEMORY(error, "the settings");
    }
    const json_int_t nbits = json_integer_value(json_object_get(config, "nbits"));
    if (nbits != 1 && nbits != 2 && nbits != 4 && nbits != 8)
        return FAIL_INPUT(error, "nbits must be 1, 2, 4 or 8");
    if (json_is_true(json_object_get(given, "binary")))
        return FAIL_INPUT(error, "this server has no binary indexes; give nbits 1 instead");
    const char *tokenizer = "unicode61";
    TRY(read_text_member(given, "fts_tokenizer", &tokenizer, error));
    if (strcmp(tokenizer, "unicode61") != 0 && strcmp(tokenizer, "trigram") != 0)
        return FAIL_INPUT(error, "fts_tokenizer must be unicode61 or trigram");
    return json_object_set_new(config, "fts_tokenizer", json_string(tokenizer)) == 0
               ? CMILL_OK
               : FAIL_MEMORY(error, "the settings");
}

static cmill_status store_settings(write_job *job, cmill_transaction *transaction, cmill_run *run) {
    const json_t *config = job->state;
    TRY(cmill_transaction_index_keywords(
        transaction, json_string_value(json_object_get(config, "fts_tokenizer")), run,
        &job->exchange->error));
    return write_config(transaction, config, &job->exchange->error);
}

static cmill_status make_collection(exchange *self, json_t *config) {
    catalog *collections = &self->service->catalog;
    open_collection *collection = NULL;
    const cmill_status found = take_collection(self, &collection);
    catalog_give(collections, collection);
    if (found == CMILL_OK)
        return FAIL_HTTP(self, 409, "INDEX_ALREADY_EXISTS", "the index '%s' already exists",
                         self->name);
    if (!self->code) return found;
    self->code = NULL;
    self->request->status = 200;
    const uint32_t nbits = (uint32_t)json_integer_value(json_object_get(config, "nbits"));
    cmill_status status = catalog_take(collections, self->name, nbits, &collection, &self->error);
    if (status != CMILL_OK && (cmill_error_cause(&self->error) == CMILL_CAUSE_EXISTS ||
                               cmill_error_cause(&self->error) == CMILL_CAUSE_MISSING))
        return FAIL_HTTP(self, 409, "INDEX_ALREADY_EXISTS",
                         "something that is not a collection already has the name '%s'",
                         self->name);
    if (status == CMILL_OK)
        status =
            write_and_wait(&(write_job){.exchange = self, .make = store_settings, .state = config});
    catalog_give(collections, collection);
    return status;
}

static cmill_status create_with(exchange *self, json_t *config) {
    const char *name = "";
    json_t *given = NULL;
    TRY(read_text_member(self->body.object, "name", &name, &self->error));
    TRY(check_collection_name(name, &self->error));
    TRY(read_member(self->body.object, "config", JSON_OBJECT, &given, &self->error));
    TRY(read_settings(given, config, &self->error));
    memcpy(self->name, name, strlen(name) + 1);
    mutex_lock(catalog_name_lock(&self->service->catalog, name));
    const cmill_status status = make_collection(self, config);
    mutex_unlock(catalog_name_lock(&self->service->catalog, name));
    TRY(status);
    reply_json(self,
               json_pack("{s:s, s:O, s:s}", "name", name, "config", config, "message",
                         "The index is declared. Add documents with POST /indices/NAME/update."));
    return CMILL_OK;
}

cmill_status create_index(exchange *self) {
    json_t *config = default_config();
    const cmill_status status =
        config ? create_with(self, config) : FAIL_MEMORY(&self->error, "the settings");
    json_decref(config);
    return status;
}

/* ---- Changing and deleting ---- */

static cmill_status set_limit(write_job *job, cmill_transaction *transaction, cmill_run *run) {
    (void)run;
    exchange *client = job->exchange;
    json_t **config = job->state, *limit = json_object_get(client->body.object, "max_documents");
    TRY(read_config(transaction, config, &client->error));
    if (json_object_set(*config, "max_documents", limit ? limit : json_null()) != 0)
        return FAIL_MEMORY(&client->error, "the settings");
    return write_config(transaction, *config, &client->error);
}

cmill_status put_config(exchange *self) {
    uint64_t limit = UINT64_MAX;
    TRY(read_count_member(self->body.object, "max_documents", INT64_MAX, &limit, &self->error));
    json_t *config = NULL;
    const cmill_status status =
        write_and_wait(&(write_job){.exchange = self, .make = set_limit, .state = &config});
    if (status == CMILL_OK)
        reply_json(
            self,
            json_pack("{s:s, s:O, s:s}", "name", self->name, "config", config, "message",
                      limit == UINT64_MAX
                          ? "The limit on documents is removed."
                          : "The limit is set. The next addition deletes the oldest beyond it."));
    json_decref(config);
    return status;
}

/* This runs in a transaction, so no writer in any process is in the middle of a change. */
static cmill_status discard(write_job *job, cmill_transaction *transaction, cmill_run *run) {
    (void)transaction;
    (void)run;
    exchange *client = job->exchange;
    if (!CAN_RENAME_OPEN_FOLDERS) return CMILL_OK;
    return discard_folder(client->service->catalog.root, client->name, &client->error);
}

cmill_status delete_index(exchange *self) {
    catalog *collections = &self->service->catalog;
    open_collection *collection = NULL;
    mutex_lock(catalog_name_lock(collections, self->name));
    cmill_status status = take_collection(self, &collection);
    if (status == CMILL_OK)
        status =
            write_and_wait(&(write_job){.exchange = self, .make = discard, .goes_alone = true});
    else if (!self->code && cmill_error_cause(&self->error) == CMILL_CAUSE_DAMAGED)
        status = discard_folder(collections->root, self->name, &self->error);
    mutex_lock(catalog_opening_lock(collections, self->name));
    if (collection) catalog_forget(collections, collection);
    catalog_give(collections, collection);
    /* Windows needs the collection closed first, and itself refuses while anybody has it open. */
    if (!CAN_RENAME_OPEN_FOLDERS && collection && status == CMILL_OK)
        status = discard_folder(collections->root, self->name, &self->error);
    mutex_unlock(catalog_opening_lock(collections, self->name));
    delete_discarded_folders(collections->root);
    mutex_unlock(catalog_name_lock(collections, self->name));
    /* Deleting what is not there succeeds. A folder that is not a collection is never touched. */
    file_facts facts;
    if (status != CMILL_OK && self->code && self->request->status == 404) {
        if (cmill_describe_file(collections->root, self->name, &facts))
            return FAIL_HTTP(self, 409, "INDEX_ALREADY_EXISTS",
                             "'%s' is not a collection, so this server does not delete it",
                             self->name);
        self->code = NULL;
        self->request->status = 200;
    } else {
        TRY(status);
    }
    reply_json(self, json_pack("{s:b, s:s}", "deleted", true, "name", self->name));
    return CMILL_OK;
}
