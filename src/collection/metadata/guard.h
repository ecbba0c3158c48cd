/* The guard watches over a condition through SQLite's callbacks: the authorizer while it is
 * prepared, and the progress handler and our own functions while it runs. */
#ifndef CMILL_COLLECTION_METADATA_GUARD_H
#define CMILL_COLLECTION_METADATA_GUARD_H

#include "collection/storage/view.h"

/* This SQL function turns a document's number into its position. */
#define POSITION_FUNCTION "checkmill_position"

/* A guard is in force while the connection's `guard` points to it. */
struct condition_guard {
    const collection_view *view;
    double deadline; /* by monotonic_seconds */
    bool only_times; /* The statement is our own, so it may do anything. */
    bool is_late, is_cancelled;
};

/* Returns the deadline for a condition, or a search by keywords, that starts now. */
double cmill_guard_deadline(const collection_view *view);

/* Gives a new connection the guard's callbacks and functions. */
cmill_status cmill_guard_attach(database *connection);

#endif
