/* Stands in for collections in a build that lacks SQLite or Jansson. Every call says so. */
#include "base/error.h"
#include "base/sized.h"
#include "checkmill/collection.h"

/* The functions must have their public parameters, and have no use for most of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static cmill_status refuse(cmill_error *error) {
    return FAIL_INPUT(error, "this build has no collections, since it lacks SQLite or Jansson");
}

static cmill_status refuse_to_find(cmill_documents *documents, cmill_error *error) {
    if (cmill_sized_check(documents, "documents", NULL) == CMILL_OK)
        cmill_sized_write(documents, &(cmill_documents){0}, sizeof *documents);
    return refuse(error);
}

cmill_status cmill_collection_open(cmill_context *context, const char *folder,
                                   const cmill_collection_options *options,
                                   cmill_collection **collection, cmill_run *run,
                                   cmill_error *error) {
    if (collection) *collection = NULL;
    return refuse(error);
}

void cmill_collection_destroy(cmill_collection *collection) {}

bool cmill_collection_abandon(cmill_collection *collection) {
    return true;
}

cmill_status cmill_collection_compact(cmill_collection *collection, cmill_run *run,
                                      cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_collection_verify(cmill_collection *collection, cmill_run *run,
                                     cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_collection_import(cmill_context *context, const char *source, const char *folder,
                                     cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_open(cmill_collection *collection, uint32_t flags,
                                    cmill_transaction **transaction, cmill_run *run,
                                    cmill_error *error) {
    if (transaction) *transaction = NULL;
    return refuse(error);
}

cmill_status cmill_transaction_commit(cmill_transaction *transaction, cmill_run *run,
                                      cmill_error *error) {
    return refuse(error);
}

void cmill_transaction_destroy(cmill_transaction *transaction) {}

cmill_status cmill_transaction_describe(cmill_transaction *transaction, cmill_collection_info *info,
                                        cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_add(cmill_transaction *transaction,
                                   const cmill_new_documents *documents, uint32_t flags,
                                   cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_delete(cmill_transaction *transaction, const cmill_filter *filter,
                                      uint64_t *deleted, cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_update_metadata(cmill_transaction *transaction,
                                               const cmill_document_id *ids,
                                               const char *const *changes, uint64_t count,
                                               uint32_t flags, cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_clear(cmill_transaction *transaction, uint32_t nbits, cmill_run *run,
                                     cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_set_property(cmill_transaction *transaction, const char *name,
                                            const char *value, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_get_property(cmill_transaction *transaction, const char *name,
                                            char **value, cmill_error *error) {
    if (value) *value = NULL;
    return refuse(error);
}

cmill_status cmill_transaction_list(cmill_transaction *transaction, const cmill_filter *filter,
                                    uint32_t flags, cmill_documents *documents, cmill_run *run,
                                    cmill_error *error) {
    return refuse_to_find(documents, error);
}

cmill_status cmill_transaction_find(cmill_transaction *transaction, const cmill_document_id *ids,
                                    uint64_t count, uint32_t flags, cmill_documents *documents,
                                    cmill_run *run, cmill_error *error) {
    return refuse_to_find(documents, error);
}

cmill_status cmill_transaction_decode(cmill_transaction *transaction, const cmill_document_id *ids,
                                      uint64_t count, float *vectors, uint64_t rows, cmill_run *run,
                                      cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_search(cmill_transaction *transaction,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_collection_search_options *options,
                                      uint32_t flags, cmill_documents *hits, cmill_run *run,
                                      cmill_error *error) {
    return refuse_to_find(hits, error);
}

cmill_status cmill_transaction_rerank(cmill_transaction *transaction,
                                      const cmill_plaid_tokens *queries,
                                      const cmill_document_id *ids, uint64_t count, uint32_t flags,
                                      cmill_documents *hits, cmill_run *run, cmill_error *error) {
    return refuse_to_find(hits, error);
}

cmill_status cmill_transaction_match(cmill_transaction *transaction,
                                     const cmill_plaid_tokens *query, const cmill_document_id *id,
                                     cmill_token_match *matches, uint64_t count, cmill_run *run,
                                     cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_export(cmill_transaction *transaction, const char *folder,
                                      uint32_t flags, cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_index_keywords(cmill_transaction *transaction, const char *tokenizer,
                                              cmill_run *run, cmill_error *error) {
    return refuse(error);
}

cmill_status cmill_transaction_list_keys(cmill_transaction *transaction, char **keys,
                                         cmill_error *error) {
    if (keys) *keys = NULL;
    return refuse(error);
}

cmill_status cmill_transaction_search_keywords(cmill_transaction *transaction, const char *text,
                                               const cmill_collection_search_options *options,
                                               uint32_t flags, cmill_documents *hits,
                                               cmill_run *run, cmill_error *error) {
    return refuse_to_find(hits, error);
}

/* NOLINTEND(misc-unused-parameters) */
