/* Turns a caller's filter into a bitmap of the documents that it selects. */
#ifndef CMILL_COLLECTION_SELECTION_H
#define CMILL_COLLECTION_SELECTION_H

#include "collection/transaction.h"

/* Allocates a bitmap with a bit for each place of the transaction's view, all of them clear. */
cmill_status cmill_new_bitmap(const cmill_transaction *self, uint64_t **bitmap);

/* Makes such a bitmap, in which no deleted document has its bit set. `filter` may be NULL. The
 * caller frees *bitmap even if this fails. */
cmill_status cmill_select(cmill_transaction *self, const cmill_filter *filter, uint64_t **bitmap);

#endif
