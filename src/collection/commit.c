/* Commits a transaction, and decides which segments are merged first. Compacting is here too, since
 * it is a commit that merges everything. */
#include "collection/merge.h"
#include "collection/metadata/keywords.h"

/* A segment is merged with all the later ones of its kind once those are this many times its size.
 * Segments of one size therefore merge in fours, or raw ones in sixteens, and a token is copied
 * once for each such tier. A search pays for each encoded segment's lists, but nothing for a raw
 * one. */
enum { ENCODED_RATIO = 3, RAW_RATIO = 15 };

/* Raw segments are merged as soon as they hold more than this many tokens of deleted documents.
 * With those that are not deleted, no more than 20,000 tokens are then raw. */
enum { MAX_DELETED_RAW_TOKENS = 3616 };

typedef struct {
    size_t first, end; /* They are equal if there is nothing to merge. */
} segment_run;

static uint64_t live_size(const collection_view *view, size_t i) {
    return view->counts[i].tokens + view->counts[i].documents;
}

static uint64_t deleted_size(const collection_view *view, size_t i) {
    const segment_shape *shape = &view->segments[i]->header.shape;
    return shape->tokens + shape->documents - live_size(view, i);
}

/* Chooses among the segments from `first` to `end`, which are of one kind. */
static segment_run choose_within(const collection_view *view, size_t first, size_t end,
                                 uint64_t ratio) {
    segment_run run = {end, end};
    uint64_t later = 0;
    for (size_t i = end; i-- > first;) {
        if (i + 1 < end && ratio * live_size(view, i) <= later) run.first = i;
        later += live_size(view, i);
    }
    /* Failing that, a segment that is mostly deleted is written again alone. */
    for (size_t i = first; i < end && run.first == run.end; i++)
        if (deleted_size(view, i) > live_size(view, i)) run = (segment_run){i, i + 1};
    return run;
}

static segment_run choose_merge(const collection_view *view) {
    uint64_t deleted = 0;
    for (size_t i = view->first_raw; i < view->count; i++)
        deleted += view->segments[i]->header.shape.tokens - view->counts[i].tokens;
    if (deleted > MAX_DELETED_RAW_TOKENS) return (segment_run){view->first_raw, view->count};
    const segment_run raw = choose_within(view, view->first_raw, view->count, RAW_RATIO);
    return raw.first < raw.end ? raw : choose_within(view, 0, view->first_raw, ENCODED_RATIO);
}

static cmill_status merge_as_due(cmill_transaction *self) {
    for (segment_run run = choose_merge(self->view); run.first < run.end;
         run = choose_merge(self->view)) {
        change_mark mark;
        TRY(cmill_change_begin(self, &mark));
        const cmill_status status =
            cmill_change_end(self, mark, cmill_merge_segments(self, run.first, run.end, false));
        if (status == CMILL_CANCELLED || self->has_ended) return status;
        if (status != CMILL_OK) {
            /* A user whose disk is full must still be able to delete. */
            cmill_error warning;
            cmill_error_format(&warning, "the collection's segments could not be merged: %.900s",
                               error_of(self)->message);
            cmill_call_warn(call_of(self), warning.message);
            return CMILL_OK;
        }
        TRY(cmill_transaction_refresh(self));
    }
    return CMILL_OK;
}

static cmill_status commit(cmill_transaction *self) {
    if (!self->has_changed) return CMILL_OK;
    TRY(merge_as_due(self));
    return cmill_transaction_finish(self);
}

cmill_status cmill_transaction_commit(cmill_transaction *transaction, cmill_run *run,
                                      cmill_error *error) {
    operation op;
    cmill_status status = cmill_operation_begin(&op, transaction, false, run, error);
    if (status == CMILL_OK) status = cmill_operation_end(&op, commit(transaction));
    if (transaction) cmill_transaction_abort(transaction);
    return status;
}

/* ---- Compacting ---- */

static bool is_compact(const collection_view *view, size_t first, size_t end) {
    return first == end || (end - first == 1 && deleted_size(view, first) == 0);
}

static bool has_unused_centroid(const collection_view *view) {
    const segment *only = view->segments[0];
    for (uint64_t code = 0; code < only->header.shape.lists; code++)
        if (only->list_starts[code] == only->list_starts[code + 1]) return true;
    return false;
}

/* Gives the database's free pages back, and empties its log unless a reader still needs that. */
static cmill_status shrink_database(database *connection) {
    TRY(cmill_database_execute(connection, "VACUUM"));
    connection->is_impatient = true;
    const int code =
        sqlite3_wal_checkpoint_v2(connection->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    connection->is_impatient = false;
    return code == SQLITE_OK || code == SQLITE_BUSY ? CMILL_OK
                                                    : cmill_database_fail(connection, code);
}

static cmill_status compact(cmill_transaction *self) {
    const collection_view *view = self->view;
    if (!is_compact(view, view->first_raw, view->count))
        TRY(cmill_merge_segments(self, view->first_raw, view->count, false));
    TRY(cmill_transaction_refresh(self));
    view = self->view;
    if (!is_compact(view, 0, view->first_raw) ||
        (view->first_raw == 1 && has_unused_centroid(view)))
        TRY(cmill_merge_segments(self, 0, view->first_raw, true));
    TRY(cmill_keywords_compact(self->connection));
    /* Even with nothing to merge, the commit clears away what a killed writer has left. */
    TRY(cmill_transaction_finish(self));
    return shrink_database(self->connection);
}

cmill_status cmill_collection_compact(cmill_collection *collection, cmill_run *run,
                                      cmill_error *error) {
    return cmill_collection_run(collection, OPEN_TO_WRITE, compact, run, error);
}
