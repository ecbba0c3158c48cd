/* Finds, inserts and deletes the rows of documents in the database. */
#ifndef CMILL_COLLECTION_DOCUMENTS_H
#define CMILL_COLLECTION_DOCUMENTS_H

#include "collection/metadata/fields.h"
#include "collection/transaction.h"

/* Returns "document 'ID'" or "document NUMBER", for a message. */
cmill_error cmill_name_document(const cmill_document_id *id);

/* Looks an id up. If it is there, it sets *number and *is_there. */
cmill_status cmill_find_number(cmill_transaction *self, const cmill_document_id *id, bool *is_there,
                               uint64_t *number);

/* Finds a document's place in the view. If there is no such document, it sets *is_there to false,
 * or fails with CMILL_CAUSE_UNKNOWN_ID if `is_there` is NULL. */
cmill_status cmill_find_place(cmill_transaction *self, const cmill_document_id *id, bool *is_there,
                              uint64_t *place);

/* Inserts the rows of a document whose id is not there. `metadata` is JSON text, or NULL. A message
 * about bad input names the document. */
cmill_status cmill_insert_document(cmill_transaction *self, field_writer *fields, uint64_t number,
                                   const cmill_document_id *id, const char *metadata);

/* Deletes a document's rows, and marks it as deleted in its segment. The view is stale afterwards.
 */
cmill_status cmill_delete_document(cmill_transaction *self, uint64_t number);

#endif
