/* Gathers the documents that a call has found, and hands them to the caller as one allocation. */
#ifndef CMILL_COLLECTION_RESULTS_H
#define CMILL_COLLECTION_RESULTS_H

#include "collection/transaction.h"

typedef struct {
    cmill_transaction *transaction;
    bool with_metadata;
    uint64_t queries;
    /* This has room for `capacity` items, and then their text. Until the end, an item's pointers
     * are offsets into that memory, which moves as it grows. */
    cmill_document *items;
    uint64_t count, capacity;
    size_t size, allocated; /* in bytes */
} result_list;

/* Empties the caller's struct, which may be NULL or wrong. Call it before anything can fail. */
void cmill_results_clear(cmill_documents *documents);

/* Checks the caller's struct and flags, and starts a list. */
cmill_status cmill_results_start(result_list *list, cmill_transaction *transaction, uint32_t flags,
                                 const cmill_documents *documents);

/* Makes room for at most `capacity` documents. Call it once. */
cmill_status cmill_results_reserve(result_list *list, uint64_t capacity);

/* Appends the document at a place of the transaction's view. */
cmill_status cmill_results_add(result_list *list, uint64_t place, uint64_t query, double score);

/* Gives the list to the caller if `status` is CMILL_OK, and otherwise frees it. Returns `status`.
 */
cmill_status cmill_results_end(result_list *list, cmill_documents *documents, cmill_status status);

#endif
