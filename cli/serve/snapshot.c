/* Opens collections for requests, and keeps next-plaid's settings in one of their properties. */
#include "serve/snapshot.h"

#include <stdlib.h>
#include <string.h>

static cmill_status take_named(exchange *self, const char *name, open_collection **collection) {
    const cmill_status status =
        catalog_take(&self->service->catalog, name, 0, collection, &self->error);
    const cmill_cause cause =
        status == CMILL_OK ? CMILL_CAUSE_OTHER : cmill_error_cause(&self->error);
    if (cause == CMILL_CAUSE_MISSING)
        return FAIL_HTTP(self, 404, "INDEX_NOT_FOUND", "the index '%s' was not found", name);
    if (cause == CMILL_CAUSE_EXISTS)
        return FAIL_HTTP(
            self, 404, "INDEX_NOT_FOUND",
            "the index '%s' was not found: its folder is not a collection. If it is an "
            "index of next-plaid, convert it with checkmill collection import",
            name);
    return status;
}

cmill_status open_any_snapshot(exchange *self, const char *name, snapshot *view) {
    catalog *collections = &self->service->catalog;
    cmill_status status = CMILL_OK;
    /* Another program may have deleted or replaced the folder since it was opened. */
    for (int tries = 0; tries < 2; tries++) {
        TRY(take_named(self, name, &view->collection));
        if (strcmp(name, self->name) == 0) catalog_mark_used(collections, view->collection);
        status = cmill_transaction_open(view->collection->handle, 0, &view->transaction, &self->run,
                                        &self->error);
        if (status == CMILL_OK || status == CMILL_CANCELLED || status == CMILL_ERROR_MEMORY) break;
        catalog_forget(collections, view->collection);
        catalog_give(collections, view->collection);
        view->collection = NULL;
    }
    TRY(status);
    view->info.struct_size = sizeof view->info;
    return cmill_transaction_describe(view->transaction, &view->info, &self->error);
}

cmill_status fail_no_documents_yet(exchange *self) {
    return FAIL_HTTP(self, 404, "INDEX_NOT_FOUND",
                     "the index '%s' was not found: it is declared, but has had no documents",
                     self->name);
}

cmill_status open_snapshot(exchange *self, snapshot *view) {
    TRY(open_any_snapshot(self, self->name, view));
    return view->info.width > 0 ? CMILL_OK : fail_no_documents_yet(self);
}

void close_snapshot(exchange *self, snapshot *view) {
    cmill_transaction_destroy(view->transaction);
    catalog_give(&self->service->catalog, view->collection);
    *view = (snapshot){0};
}

cmill_status take_collection(exchange *self, open_collection **collection) {
    snapshot view = {0};
    const cmill_status status = open_any_snapshot(self, self->name, &view);
    if (status == CMILL_OK) {
        *collection = view.collection;
        view.collection = NULL;
    }
    close_snapshot(self, &view);
    return status;
}

json_t *default_config(void) {
    return json_pack("{s:i, s:i, s:n, s:i, s:n, s:s}", "nbits", 4, "batch_size", 50000, "seed",
                     "start_from_scratch", 999, "max_documents", "fts_tokenizer", "unicode61");
}

cmill_status read_config(cmill_transaction *transaction, json_t **config, cmill_error *error) {
    *config = NULL;
    cmill_collection_info info = {.struct_size = sizeof info};
    char *text;
    TRY(cmill_transaction_describe(transaction, &info, error));
    TRY(cmill_transaction_get_property(transaction, CMILL_COLLECTION_SERVER_PROPERTY, &text,
                                       error));
    json_t *stored = json_loads(text ? text : "{}", 0, NULL), *all = default_config();
    cmill_free(text);
    const bool is_read = json_object_update(all, stored) == 0 &&
                         json_object_set_new(all, "nbits", json_integer(info.nbits)) == 0;
    json_decref(stored);
    if (is_read) *config = all;
    if (is_read) return CMILL_OK;
    json_decref(all);
    return FAIL_DAMAGED(error, "the collection's property '" CMILL_COLLECTION_SERVER_PROPERTY
                               "' cannot be read");
}

cmill_status write_config(cmill_transaction *transaction, const json_t *config,
                          cmill_error *error) {
    char *text = json_dumps(config, JSON_COMPACT);
    const cmill_status status =
        text ? cmill_transaction_set_property(transaction, CMILL_COLLECTION_SERVER_PROPERTY, text,
                                              error)
             : FAIL_MEMORY(error, "the settings");
    free(text);
    return status;
}
