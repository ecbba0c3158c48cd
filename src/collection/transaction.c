/* Begins and ends transactions, and the changes within them. */
#include "collection/transaction.h"

#include "os/folder_listing.h"
#include "os/new_file.h"
#include "os/system_error.h"

#include <stdlib.h>

/* ---- Beginning ---- */

/* Starts SQLite's transaction, and takes the latest view if that is the one that it sees. Otherwise
 * it sets *earlier to a share of a view to load from, or to NULL. */
static cmill_status start(cmill_transaction *self, transaction_purpose purpose,
                          collection_view **earlier, collection_state *state) {
    /* A reader takes the view before SQLite's snapshot, so that the view is not the later one. */
    TRY(self->writes ? cmill_database_execute(self->connection, "BEGIN IMMEDIATE")
                     : cmill_database_run(self->connection, "BEGIN", NULL, 0));
    *earlier = purpose == OPEN_TO_VERIFY ? NULL : cmill_collection_latest(self->collection);
    TRY(cmill_collection_check_format(self->connection, &self->collection->paths));
    TRY(cmill_state_read(self->connection, state));
    if (!*earlier || (*earlier)->state.generation < state->generation) return CMILL_OK;
    if ((*earlier)->state.generation == state->generation) self->view = view_share(*earlier);
    cmill_view_release(*earlier);
    *earlier = NULL;
    return CMILL_OK;
}

/* Starts, and loads the view if it has to. A segment may be missing because a later commit has
 * deleted it, so this starts again until it finds a generation incomplete for the second time. */
static cmill_status start_and_load(cmill_transaction *self, transaction_purpose purpose) {
    cmill_error *error = error_of(self);
    for (uint64_t incomplete = UINT64_MAX;;) {
        collection_view *earlier = NULL;
        collection_state state = {0};
        cmill_status status = start(self, purpose, &earlier, &state);
        if (status == CMILL_OK && !self->view)
            status =
                cmill_view_load(self->connection, &self->collection->paths, earlier, &self->view);
        cmill_view_release(earlier);
        if (status == CMILL_OK && purpose != OPEN_TO_VERIFY)
            cmill_collection_publish(self->collection, self->view);
        if (status == CMILL_OK || status == CMILL_CANCELLED || !cmill_error_is_not_found(error))
            return status;
        if (state.generation == incomplete)
            return FAIL_DAMAGED(error, "the collection is damaged: %s", error->message);
        incomplete = state.generation;
        cmill_database_reset(self->connection);
        TRY(cmill_database_run(self->connection, "ROLLBACK", NULL, 0));
        TRY(cmill_call_report(call_of(self), 0));
    }
}

static cmill_status start_reading(cmill_transaction *self) {
    collection_view *earlier = NULL;
    collection_state state;
    cmill_status status = start(self, OPEN_TO_READ, &earlier, &state);
    cmill_view_release(earlier);
    if (status != CMILL_OK || self->view) return status;
    TRY(cmill_database_run(self->connection, "ROLLBACK", NULL, 0));
    TRY(cmill_call_lock(call_of(self), &self->collection->loading));
    status = start_and_load(self, OPEN_TO_READ);
    mutex_unlock(&self->collection->loading);
    return status;
}

static cmill_status fill_transaction(api_call *call, cmill_transaction *self,
                                     transaction_purpose purpose) {
    TRY(cmill_collection_take_connection(self->collection, call, &self->connection));
    TRY(purpose == OPEN_TO_READ ? start_reading(self) : start_and_load(self, purpose));
    self->first_view = view_share(self->view);
    if (!self->writes) return CMILL_OK;
    return cmill_database_run(self->connection, "UPDATE state SET generation = generation + 1",
                              NULL, 0);
}

cmill_status cmill_transaction_begin(api_call *call, cmill_collection *collection,
                                     transaction_purpose purpose, cmill_transaction **transaction) {
    *transaction = NULL;
    cmill_transaction *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(call->error, "a transaction");
    self->collection = collection;
    self->writes = purpose == OPEN_TO_WRITE;
    const cmill_status status = fill_transaction(call, self, purpose);
    if (status == CMILL_OK)
        *transaction = self;
    else
        cmill_transaction_destroy(self);
    return status;
}

cmill_status cmill_check_flags(uint32_t flags, uint32_t allowed, cmill_error *error) {
    return flags & ~allowed ? FAIL_INPUT(error, "flags has a bit that this call does not take")
                            : CMILL_OK;
}

static cmill_status open_transaction(api_call *call, cmill_collection *collection, uint32_t flags,
                                     cmill_transaction **transaction) {
    REQUIRE_POINTER(collection, call->error);
    REQUIRE_POINTER(transaction, call->error);
    TRY(cmill_check_flags(flags, CMILL_TRANSACTION_WRITE, call->error));
    TRY(cmill_transaction_begin(call, collection, flags ? OPEN_TO_WRITE : OPEN_TO_READ,
                                transaction));
    (*transaction)->connection->call = NULL;
    return CMILL_OK;
}

cmill_status cmill_transaction_open(cmill_collection *collection, uint32_t flags,
                                    cmill_transaction **transaction, cmill_run *run,
                                    cmill_error *error) {
    if (transaction) *transaction = NULL;
    cmill_error ignored;
    api_call call;
    TRY(cmill_call_begin(&call, collection ? collection->context : NULL, run,
                         error ? error : &ignored));
    return cmill_call_end(&call, open_transaction(&call, collection, flags, transaction));
}

cmill_status cmill_transaction_refresh(cmill_transaction *self) {
    if (!self->is_stale) return CMILL_OK;
    collection_view *view;
    TRY(cmill_view_load(self->connection, &self->collection->paths, self->view, &view));
    cmill_view_release(self->view);
    self->view = view;
    self->is_stale = false;
    return CMILL_OK;
}

/* ---- Ending ---- */

static void delete_written(cmill_transaction *self, size_t kept) {
    while (self->written_count > kept)
        cmill_delete_file(self->collection->paths.folder,
                          self->written[--self->written_count].text);
}

/* Deletes a segment that the committed view does not list. One of a later generation is the next
 * writer's. A reader that has the file mapped keeps its contents, and any other starts again. On
 * Windows, a mapped file may have to stay until a later commit. */
static cmill_status delete_if_unlisted(void *state, file_handle folder, const char *name,
                                       cmill_error *error) {
    (void)folder;
    const cmill_transaction *self = state;
    uint64_t generation;
    if (!cmill_segment_generation(name, &generation) || generation > self->view->state.generation)
        return CMILL_OK;
    for (size_t i = 0; i < self->view->count; i++)
        if (strcmp(name, self->view->segments[i]->name.text) == 0) return CMILL_OK;
    /* If another collection has taken the folder's place, the segment is one of its own. */
    TRY(cmill_collection_check_not_moved(&self->collection->paths, error));
    cmill_delete_file(self->collection->paths.folder, name);
    return CMILL_OK;
}

cmill_status cmill_transaction_finish(cmill_transaction *self) {
    const char *folder = self->collection->paths.folder;
    TRY(cmill_collection_check_not_moved(&self->collection->paths, error_of(self)));
    /* The view must have the new generation, even if only metadata has changed. */
    if (self->view == self->first_view) self->is_stale = true;
    TRY(cmill_transaction_refresh(self));
    if (self->written_count > 0) TRY(cmill_sync_names(folder, error_of(self)));
    /* A commit that fails may yet be found whole after a crash. Its files are therefore left for
     * the next commit to delete. */
    self->written_count = 0;
    cmill_database_reset(self->connection);
    TRY(cmill_database_run(self->connection, "COMMIT", NULL, 0));
    cmill_collection_publish(self->collection, self->view);
    /* The earlier view still has the old segments mapped, and Windows cannot delete those. */
    cmill_view_release(self->first_view);
    self->first_view = view_share(self->view);
    cmill_folder_visit(folder, delete_if_unlisted, self, NULL);
    return CMILL_OK;
}

void cmill_transaction_abort(cmill_transaction *self) {
    self->has_ended = true;
    delete_written(self, 0);
    if (!sqlite3_get_autocommit(self->connection->handle))
        sqlite3_exec(self->connection->handle, "ROLLBACK", NULL, NULL, NULL);
}

void cmill_transaction_destroy(cmill_transaction *transaction) {
    if (!transaction) return;
    delete_written(transaction, 0);
    if (transaction->connection)
        cmill_collection_give_connection(transaction->collection, transaction->connection);
    cmill_view_release(transaction->first_view);
    cmill_view_release(transaction->view);
    free(transaction->written);
    free(transaction);
}

/* ---- Changes ---- */

cmill_status cmill_change_begin(cmill_transaction *self, change_mark *mark) {
    *mark = (change_mark){self->written_count, self->has_changed};
    return cmill_database_run(self->connection, "SAVEPOINT change", NULL, 0);
}

cmill_status cmill_change_end(cmill_transaction *self, change_mark mark, cmill_status status) {
    cmill_database_reset(self->connection);
    if (status == CMILL_OK)
        status = cmill_database_run(self->connection, "RELEASE change", NULL, 0);
    if (status == CMILL_OK) return CMILL_OK;
    if (sqlite3_exec(self->connection->handle, "ROLLBACK TO change; RELEASE change", NULL, NULL,
                     NULL) != SQLITE_OK)
        self->has_ended = true;
    delete_written(self, mark.written_count);
    self->has_changed = mark.has_changed;
    /* The view may show some of what has been undone. */
    cmill_view_release(self->view);
    self->view = view_share(self->first_view);
    self->is_stale = true;
    return status;
}

cmill_status cmill_transaction_open_segment(cmill_transaction *self, segment_writer *writer,
                                            segment_shape shape) {
    shape.width = self->view->state.width;
    shape.nbits = self->view->state.nbits;
    return cmill_segment_writer_open(writer, call_of(self), self->collection->paths.folder,
                                     next_generation(self), shape);
}

cmill_status cmill_transaction_put_segment(cmill_transaction *self, segment_writer *writer,
                                           uint64_t first, uint64_t end) {
    database *connection = self->connection;
    self->is_stale = self->has_changed = true;
    TRY(cmill_database_run(connection,
                           "DELETE FROM segments WHERE first_number >= ? AND first_number < ?",
                           INTEGERS((int64_t)first, (int64_t)end)));
    TRY(cmill_database_run(connection, "DELETE FROM deletions WHERE number >= ? AND number < ?",
                           INTEGERS((int64_t)first, (int64_t)end)));
    if (!writer) return CMILL_OK;
    segment_name *names = realloc(self->written, (self->written_count + 1) * sizeof *names);
    if (!names) return FAIL_MEMORY(error_of(self), "the list of segments");
    self->written = names;
    TRY(cmill_segment_writer_finish(writer));
    names[self->written_count++] = writer->name;
    sqlite3_stmt *insert;
    TRY(cmill_database_query(connection, "INSERT INTO segments VALUES (?1, ?3, ?2)",
                             INTEGERS((int64_t)first, (int64_t)writer->header.checksum), &insert));
    sqlite3_bind_text(insert, 3, writer->name.text, -1, SQLITE_STATIC);
    return cmill_database_step(connection, insert, NULL);
}

cmill_status cmill_transaction_retag_codebook(cmill_transaction *self) {
    self->is_stale = self->has_changed = true;
    return cmill_database_run(self->connection, "UPDATE state SET codebook = codebook + 1", NULL,
                              0);
}

/* ---- Public calls ---- */

static cmill_status start_operation(operation *self, bool is_change) {
    cmill_transaction *transaction = self->transaction;
    cmill_error *error = self->call.error;
    transaction->connection->call = &self->call;
    if (transaction->has_ended)
        return FAIL_INPUT(error, "the transaction has been committed, or undone after a failure");
    if (is_change && !transaction->writes)
        return FAIL_INPUT(error, "the transaction was not opened with CMILL_TRANSACTION_WRITE");
    TRY(cmill_transaction_refresh(transaction));
    if (is_change) TRY(cmill_change_begin(transaction, &self->mark));
    self->is_change = is_change;
    return CMILL_OK;
}

cmill_status cmill_operation_begin(operation *self, cmill_transaction *transaction, bool is_change,
                                   cmill_run *run, cmill_error *error) {
    self->transaction = transaction;
    self->is_change = false;
    TRY(cmill_call_begin(&self->call, transaction ? transaction->collection->context : NULL, run,
                         error ? error : &self->ignored));
    if (!transaction) return CMILL_ERROR_INPUT; /* That call has failed for want of a context. */
    const cmill_status status = start_operation(self, is_change);
    if (status != CMILL_OK) cmill_operation_end(self, status);
    return status;
}

cmill_status cmill_operation_end(operation *self, cmill_status status) {
    cmill_transaction *transaction = self->transaction;
    if (self->is_change) status = cmill_change_end(transaction, self->mark, status);
    cmill_database_reset(transaction->connection);
    if (sqlite3_get_autocommit(transaction->connection->handle)) transaction->has_ended = true;
    transaction->connection->call = NULL;
    return cmill_call_end(&self->call, status);
}

cmill_status cmill_collection_run(cmill_collection *collection, transaction_purpose purpose,
                                  cmill_status (*work)(cmill_transaction *), cmill_run *run,
                                  cmill_error *error) {
    cmill_error ignored;
    api_call call;
    TRY(cmill_call_begin(&call, collection ? collection->context : NULL, run,
                         error ? error : &ignored));
    cmill_transaction *transaction;
    cmill_status status = cmill_transaction_begin(&call, collection, purpose, &transaction);
    if (status == CMILL_OK) status = work(transaction);
    cmill_transaction_destroy(transaction);
    return cmill_call_end(&call, status);
}
