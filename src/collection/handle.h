/* An open collection keeps what its transactions share: idle connections, the latest view, and the
 * centroids that were last prepared for encoding. */
#ifndef CMILL_COLLECTION_HANDLE_H
#define CMILL_COLLECTION_HANDLE_H

#include "checkmill/collection.h"
#include "collection/encoding/nearest.h"
#include "collection/storage/view.h"

struct cmill_collection {
    cmill_context *context;
    collection_paths paths;
    os_mutex loading;   /* is held by a reader that loads a view, so that only one does the work */
    os_mutex preparing; /* is held while a view is prepared for searching */

    os_mutex lock; /* guards the rest, and is never held for long */
    database *idle;
    size_t busy_count; /* the connections that transactions have */
    collection_view *latest;
    centroid_set settled;
};

/* Opens a collection, and makes it with `nbits` if it is absent and that is not 0. */
cmill_status cmill_collection_attach(api_call *call, const char *folder, uint32_t nbits,
                                     cmill_collection **collection);

/* Takes an idle connection, or opens one, for this call. After a failure, *connection is NULL. */
cmill_status cmill_collection_take_connection(cmill_collection *self, api_call *call,
                                              database **connection);

/* Takes back a connection that was taken, and ends any transaction that it has open. */
void cmill_collection_give_connection(cmill_collection *self, database *connection);

/* Returns a share of the latest view, or NULL. */
collection_view *cmill_collection_latest(cmill_collection *self);

/* Makes a committed view the latest, unless that is of a later generation. */
void cmill_collection_publish(cmill_collection *self, collection_view *view);

/* Exchanges the collection's prepared centroids with `set`. A caller takes them with a zeroed set,
 * gives them back in the same way, and then closes its set. */
void cmill_collection_swap_settled(cmill_collection *self, centroid_set *set);

#endif
