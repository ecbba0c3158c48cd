/* Checks all of a collection. Opening the view afresh checks the segments' headers, directories and
 * codebooks, which leaves their tokens and the database. */
#include "collection/transaction.h"

#include "os/folder_listing.h"

static cmill_status check_integrity(database *connection) {
    sqlite3_stmt *row;
    TRY(cmill_database_query(connection, "PRAGMA integrity_check(1)", NULL, 0, &row));
    TRY(cmill_database_step(connection, row, NULL));
    const char *verdict = (const char *)sqlite3_column_text(row, 0);
    if (!verdict) return cmill_database_fail(connection, SQLITE_NOMEM);
    if (strcmp(verdict, "ok") == 0) return CMILL_OK;
    return FAIL_DAMAGED(connection->call->error, "the database " PATH_FORMAT " is damaged: %.300s",
                        connection->path, verdict);
}

/* Fails unless a statement gives the numbers of the view's live documents, in order. */
static cmill_status check_numbers(cmill_transaction *self, const char *sql) {
    const collection_view *view = self->view;
    sqlite3_stmt *row;
    TRY(cmill_database_query(self->connection, sql, NULL, 0, &row));
    cmill_call_begin_stage(call_of(self), "checking documents", "documents", view->total.documents);
    for (uint64_t place = 0, done = 0;; place++, done++) {
        TRY(cmill_call_report(call_of(self), done));
        bool has_row;
        TRY(cmill_database_step(self->connection, row, &has_row));
        place = next_bit(view->live, place, place_count(view));
        if (!has_row && place == place_count(view)) return CMILL_OK;
        if (!has_row || place == place_count(view) ||
            (uint64_t)sqlite3_column_int64(row, 0) != number_at(view, place))
            return FAIL_DAMAGED_COLLECTION(error_of(self), self->connection->path,
                                           "does not have the same documents as the segments");
    }
}

/* Loading the view has checked the marks that lie within segments, so this finds any others. */
static cmill_status check_deletions(cmill_transaction *self) {
    const collection_view *view = self->view;
    int64_t marks = 0;
    TRY(cmill_database_integer(self->connection, "SELECT count(*) FROM deletions", &marks));
    uint64_t stored = 0;
    for (size_t i = 0; i < view->count; i++) stored += view->segments[i]->header.shape.documents;
    if ((uint64_t)marks == stored - view->total.documents) return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(error_of(self), self->connection->path,
                                   "deletes a document that no segment has");
}

static cmill_status note_generation(void *state, file_handle folder, const char *name,
                                    cmill_error *error) {
    (void)folder;
    (void)error;
    uint64_t *latest = state, generation;
    if (cmill_segment_generation(name, &generation)) *latest = max_u64(*latest, generation);
    return CMILL_OK;
}

/* A writer's segments are of the generation after the database's. Any later one shows that commits
 * have been lost. This ends the transaction, since writers may have gone on since it began. */
static cmill_status check_no_commit_is_lost(cmill_transaction *self) {
    uint64_t latest = 0;
    collection_state state;
    TRY(cmill_folder_visit(self->collection->paths.folder, note_generation, &latest,
                           error_of(self)));
    cmill_database_reset(self->connection);
    TRY(cmill_database_run(self->connection, "ROLLBACK", NULL, 0));
    TRY(cmill_state_read(self->connection, &state));
    if (latest <= state.generation + 1) return CMILL_OK;
    return FAIL_DAMAGED_COLLECTION(error_of(self), self->connection->path,
                                   "is older than the segments, and may have lost its -wal file");
}

static cmill_status verify(cmill_transaction *self) {
    const collection_view *view = self->view;
    TRY(cmill_collection_check_notice(&self->collection->paths, error_of(self)));
    for (size_t i = 0; i < view->first_raw; i++)
        TRY(cmill_segment_check_part(call_of(self), view->segments[i], PART_TOKENS));
    TRY(check_integrity(self->connection));
    TRY(check_numbers(self, "SELECT number FROM documents ORDER BY 1"));
    TRY(check_numbers(self, "SELECT number FROM fields ORDER BY 1"));
    TRY(check_deletions(self));
    return check_no_commit_is_lost(self);
}

cmill_status cmill_collection_verify(cmill_collection *collection, cmill_run *run,
                                     cmill_error *error) {
    return cmill_collection_run(collection, OPEN_TO_VERIFY, verify, run, error);
}
