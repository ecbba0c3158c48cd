/* Runs a user's SQL condition on the metadata, in such a way that it can read nothing else, write
 * nothing, and take only so long. */
#ifndef CMILL_COLLECTION_METADATA_CONDITION_H
#define CMILL_COLLECTION_METADATA_CONDITION_H

#include "checkmill/collection.h"
#include "collection/storage/view.h"

/* Sets the bit of each of the view's documents for which the filter's condition is true. */
cmill_status cmill_condition_run(database *connection, const collection_view *view,
                                 const cmill_filter *filter, uint64_t *bitmap);

#endif
