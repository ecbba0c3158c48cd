/* Opens and destroys a collection, and lends its connections and its latest view. */
#include "collection/handle.h"

#include "base/sized.h"
#include "call/context.h"
#include "collection/metadata/guard.h"

#include <stdlib.h>

enum { DEFAULT_BITS = 4, SPARE_CONNECTIONS = 4 };

static cmill_status open_connection(cmill_collection *self, api_call *call, database **connection) {
    TRY(cmill_collection_connect(call, &self->paths, connection));
    /* Another collection's database would not belong with the views that this one has. */
    TRY(cmill_collection_check_not_moved(&self->paths, call->error));
    return cmill_guard_attach(*connection);
}

cmill_status cmill_collection_take_connection(cmill_collection *self, api_call *call,
                                              database **connection) {
    *connection = NULL;
    /* A connection to a file that has been deleted would take changes that nobody can read. */
    TRY(cmill_collection_check_not_moved(&self->paths, call->error));
    mutex_lock(&self->lock);
    database *taken = self->idle;
    if (taken) self->idle = taken->next;
    self->busy_count++;
    mutex_unlock(&self->lock);
    const cmill_status status = taken ? CMILL_OK : open_connection(self, call, &taken);
    if (status == CMILL_OK) {
        taken->call = call;
        *connection = taken;
    } else {
        cmill_database_close(taken);
        cmill_collection_give_connection(self, NULL);
    }
    return status;
}

void cmill_collection_give_connection(cmill_collection *self, database *connection) {
    if (connection) {
        connection->call = NULL;
        cmill_database_reset(connection);
        if (!sqlite3_get_autocommit(connection->handle) &&
            sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK) {
            cmill_database_close(connection);
            connection = NULL;
        }
    }
    mutex_lock(&self->lock);
    size_t idle_count = 0;
    for (const database *each = self->idle; each; each = each->next) idle_count++;
    /* Each connection has a cache, so those that a burst of readers has opened are not all kept. */
    if (connection && idle_count < self->context->threads + SPARE_CONNECTIONS) {
        connection->next = self->idle;
        self->idle = connection;
    } else if (connection) {
        mutex_unlock(&self->lock);
        cmill_database_close(connection);
        mutex_lock(&self->lock);
    }
    self->busy_count--;
    mutex_unlock(&self->lock);
}

collection_view *cmill_collection_latest(cmill_collection *self) {
    mutex_lock(&self->lock);
    collection_view *view = view_share(self->latest);
    mutex_unlock(&self->lock);
    return view;
}

void cmill_collection_publish(cmill_collection *self, collection_view *view) {
    collection_view *unwanted = view_share(view);
    mutex_lock(&self->lock);
    if (!self->latest || self->latest->state.generation < view->state.generation) {
        unwanted = self->latest;
        self->latest = view;
    }
    mutex_unlock(&self->lock);
    cmill_view_release(unwanted);
}

void cmill_collection_swap_settled(cmill_collection *self, centroid_set *set) {
    mutex_lock(&self->lock);
    const centroid_set ours = self->settled;
    self->settled = *set;
    *set = ours;
    mutex_unlock(&self->lock);
}

/* ---- Opening and closing ---- */

static cmill_status fill_collection(api_call *call, cmill_collection *self, const char *folder,
                                    uint32_t nbits) {
    TRY(cmill_collection_locate(call, folder, nbits, &self->paths, &self->idle));
    const cmill_status status = cmill_guard_attach(self->idle);
    self->idle->call = NULL;
    return status;
}

cmill_status cmill_collection_attach(api_call *call, const char *folder, uint32_t nbits,
                                     cmill_collection **collection) {
    cmill_collection *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "a collection");
    self->context = call->context;
    self->loading = self->preparing = self->lock = (os_mutex)MUTEX_INITIALIZER;
    const cmill_status status = fill_collection(call, self, folder, nbits);
    if (status == CMILL_OK)
        *collection = self;
    else
        cmill_collection_destroy(self);
    return status;
}

static cmill_status open_collection(api_call *call, const char *folder,
                                    const cmill_collection_options *options,
                                    cmill_collection **collection) {
    REQUIRE_POINTER(folder, call->error);
    REQUIRE_POINTER(collection, call->error);
    cmill_collection_options given = {0};
    if (options) TRY(SIZED_READ(&given, options, call->error));
    const uint32_t nbits = given.nbits ? given.nbits : DEFAULT_BITS;
    TRY(cmill_packing_check(nbits, 0, call->error));
    return cmill_collection_attach(call, folder, given.create ? nbits : 0, collection);
}

cmill_status cmill_collection_open(cmill_context *context, const char *folder,
                                   const cmill_collection_options *options,
                                   cmill_collection **collection, cmill_run *run,
                                   cmill_error *error) {
    if (collection) *collection = NULL;
    cmill_error ignored;
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error ? error : &ignored));
    return cmill_call_end(&call, open_collection(&call, folder, options, collection));
}

static void close_idle_connections(cmill_collection *self) {
    while (self->idle) {
        database *connection = self->idle;
        self->idle = connection->next;
        cmill_database_close(connection);
    }
}

void cmill_collection_destroy(cmill_collection *collection) {
    if (!collection) return;
    close_idle_connections(collection);
    cmill_view_release(collection->latest);
    cmill_centroid_set_close(&collection->settled);
    mutex_destroy(&collection->loading);
    mutex_destroy(&collection->preparing);
    mutex_destroy(&collection->lock);
    free(collection);
}

bool cmill_collection_abandon(cmill_collection *collection) {
    if (!collection) return true;
    if (!mutex_try_lock(&collection->lock)) return false;
    const bool is_idle = collection->busy_count == 0;
    if (is_idle) {
        /* The log is the parent's, so closing must leave it as it is. */
        for (database *each = collection->idle; each; each = each->next)
            sqlite3_db_config(each->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
        close_idle_connections(collection);
    }
    mutex_unlock(&collection->lock);
    return is_idle;
}
