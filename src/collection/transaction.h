/* A transaction is one of SQLite's, with the view that goes with it and the segments that it has
 * written. Each public call on it is an operation, which either happens whole or is undone. */
#ifndef CMILL_COLLECTION_TRANSACTION_H
#define CMILL_COLLECTION_TRANSACTION_H

#include "collection/handle.h"
#include "collection/storage/segment_writer.h"

struct cmill_transaction {
    cmill_collection *collection;
    database *connection;
    collection_view *first_view; /* what was committed when it began */
    collection_view *view;       /* the last that was loaded, which may be stale */
    bool is_stale, writes, has_changed;
    bool has_ended;        /* It has been committed, or SQLite has undone it. */
    segment_name *written; /* the files to delete if it is discarded */
    size_t written_count;
};

typedef enum {
    OPEN_TO_READ,
    OPEN_TO_WRITE,
    OPEN_TO_VERIFY /* reads, with every file opened afresh */
} transaction_purpose;

/* Opens a transaction. call->error must not be NULL. After a failure, *transaction is NULL. */
cmill_status cmill_transaction_begin(api_call *call, cmill_collection *collection,
                                     transaction_purpose purpose, cmill_transaction **transaction);

/* Commits what has been done, with no merging, and then deletes the files that are left over. */
cmill_status cmill_transaction_finish(cmill_transaction *self);

/* Discards whatever has not been committed, and lets the next writer in. */
void cmill_transaction_abort(cmill_transaction *self);

/* Makes `view` show all of the transaction's changes so far. The old one may then be gone. */
cmill_status cmill_transaction_refresh(cmill_transaction *self);

static inline api_call *call_of(const cmill_transaction *self) {
    return self->connection->call;
}

static inline cmill_error *error_of(const cmill_transaction *self) {
    return self->connection->call->error;
}

/* Returns the generation that a writing transaction will commit. */
static inline uint64_t next_generation(const cmill_transaction *self) {
    return self->first_view->state.generation + 1;
}

/* ---- Changes ---- */

/* A change is a part of a writing transaction that can be undone alone. */
typedef struct {
    size_t written_count;
    bool has_changed;
} change_mark;

cmill_status cmill_change_begin(cmill_transaction *self, change_mark *mark);

/* Keeps the change if `status` is CMILL_OK, and otherwise undoes it. Returns the final status. */
cmill_status cmill_change_end(cmill_transaction *self, change_mark mark, cmill_status status);

/* Starts a segment for this transaction. The shape's width and nbits are filled in from the view.
 */
cmill_status cmill_transaction_open_segment(cmill_transaction *self, segment_writer *writer,
                                            segment_shape shape);

/* Finishes a segment, and lists it in place of any that have the documents' numbers from `first` to
 * `end`. If `writer` is NULL, those are just removed. The view is stale afterwards. */
cmill_status cmill_transaction_put_segment(cmill_transaction *self, segment_writer *writer,
                                           uint64_t first, uint64_t end);

/* Records that the centroids or the buckets have changed. */
cmill_status cmill_transaction_retag_codebook(cmill_transaction *self);

/* ---- Public calls ---- */

/* An operation points into itself, so the struct must not be copied. */
typedef struct {
    api_call call;
    cmill_transaction *transaction;
    bool is_change;
    change_mark mark;
    /* What follows a failure may depend on its cause, so there is always an error to hold that. */
    cmill_error ignored;
} operation;

/* Starts a public call on a transaction, which may be NULL, and refreshes the view. If this
 * succeeds, cmill_operation_end must follow. */
cmill_status cmill_operation_begin(operation *self, cmill_transaction *transaction, bool is_change,
                                   cmill_run *run, cmill_error *error);

cmill_status cmill_operation_end(operation *self, cmill_status status);

/* Makes a public call that does `work` in a transaction of its own. `collection` may be NULL. */
cmill_status cmill_collection_run(cmill_collection *collection, transaction_purpose purpose,
                                  cmill_status (*work)(cmill_transaction *), cmill_run *run,
                                  cmill_error *error);

/* Fails if `flags` has any but the allowed ones. */
cmill_status cmill_check_flags(uint32_t flags, uint32_t allowed, cmill_error *error);

#endif
