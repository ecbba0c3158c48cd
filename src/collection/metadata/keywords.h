/* Keeps the table `keywords`, which a collection has only if its user has asked for it. That is an
 * FTS5 table with a row for each document, whose text is all the values of its metadata. */
#ifndef CMILL_COLLECTION_METADATA_KEYWORDS_H
#define CMILL_COLLECTION_METADATA_KEYWORDS_H

#include "collection/metadata/values.h"

cmill_status cmill_keywords_exist(database *connection, bool *exist);

/* Writes a document's row, in place of any that it has. The table must exist. `metadata` may be
 * NULL. */
cmill_status cmill_keywords_write(database *connection, uint64_t number, json_t *metadata);

/* These two do nothing if there is no table. The second clears deleted rows' words out of its
 * index. */
cmill_status cmill_keywords_delete(database *connection, uint64_t number);
cmill_status cmill_keywords_compact(database *connection);

#endif
