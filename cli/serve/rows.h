/* Writes documents' metadata as next-plaid's rows. A row has every key of the collection, with null
 * where the document has no value, and the document's position as `_subset_`. */
#ifndef CMILL_CLI_SERVE_ROWS_H
#define CMILL_CLI_SERVE_ROWS_H

#include "serve/snapshot.h"

/* Metadata can be large, so it is read for at most this many documents at a time. */
enum { DOCUMENTS_PER_READ = 16 };

/* Appends a JSON array with the row of each document. Unless the documents come with their
 * metadata, that is read a few at a time, so that the limit on memory sees a large reply grow. */
cmill_status reply_rows(exchange *self, const snapshot *view, const cmill_document *documents,
                        size_t count);

/* Appends a JSON array of the documents' positions. */
void reply_positions(exchange *self, const cmill_document *documents, size_t count);

/* Sets *keys to an array of the collection's keys, which is NULL after a failure. */
cmill_status read_keys(cmill_transaction *transaction, json_t **keys, cmill_error *error);

#endif
