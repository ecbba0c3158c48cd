/* A snapshot is a collection that a request reads at one moment. next-plaid calls a collection an
 * index, and so do the replies. */
#ifndef CMILL_CLI_SERVE_SNAPSHOT_H
#define CMILL_CLI_SERVE_SNAPSHOT_H

#include "serve/service.h"

typedef struct {
    open_collection *collection;
    cmill_transaction *transaction;
    cmill_collection_info info;
} snapshot;

/* Opens the collection of this name. If there is none, the answer is 404. Close `view`, which
 * starts as zeros, even if this fails. */
cmill_status open_any_snapshot(exchange *self, const char *name, snapshot *view);

/* Does the same for the exchange's collection. The answer is also 404 if that has never had
 * documents, since next-plaid's clients take such an index for one that is declared but not yet
 * there. */
cmill_status open_snapshot(exchange *self, snapshot *view);

void close_snapshot(exchange *self, snapshot *view);

/* Takes the exchange's collection from the catalog, to write to it. */
cmill_status take_collection(exchange *self, open_collection **collection);

cmill_status fail_no_documents_yet(exchange *self);

/* ---- Settings ---- */

/* Sets *config to the settings that a client gave the collection, with defaults for those that it
 * did not. It is NULL after a failure. */
cmill_status read_config(cmill_transaction *transaction, json_t **config, cmill_error *error);

cmill_status write_config(cmill_transaction *transaction, const json_t *config, cmill_error *error);

/* Returns the default settings, or NULL. */
json_t *default_config(void);

#endif
