/* Checks all of a collection. Opening the view afresh checks the segments' headers, directories and
 * codebooks, which leaves their tokens and the database. */
#include "collection/transaction.h"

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

static cmill_status verify(cmill_transaction *self) {
    const collection_view *view = self->view;
    TRY(cmill_collection_check_notice(&self->collection->paths, error_of(self)));
    for (size_t i = 0; i < view->first_raw; i++)
        TRY(cmill_segment_check_part(call_of(self), view->segments[i], PART_TOKENS));
    TRY(check_integrity(self->connection));
    TRY(check_numbers(self, "SELECT number FROM documents ORDER BY 1"));
    return check_numbers(self, "SELECT number FROM fields ORDER BY 1");
}

cmill_status cmill_collection_verify(cmill_collection *collection, cmill_run *run,
                                     cmill_error *error) {
    return cmill_collection_run(collection, OPEN_TO_VERIFY, verify, run, error);
}
