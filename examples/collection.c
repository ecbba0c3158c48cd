/* Keeps three documents in a collection in the folder that it is given, and searches one tenant's.
 */
#include <checkmill.h>

#include <stdio.h>

static cmill_status add(cmill_collection *collection, cmill_error *error) {
    const float rows[5][2] = {{1, 0}, {0, 1}, {0.6F, 0.8F}, {-1, 0}, {0, -1}};
    const int64_t lengths[3] = {2, 1, 2};
    const cmill_document_id ids[3] = {
        {.text = "memo", .size = 4}, {.text = "plan", .size = 4}, {.text = "note", .size = 4}};
    const char *const metadata[3] = {"{\"tenant\": \"ada\"}", "{\"tenant\": \"bob\"}",
                                     "{\"tenant\": \"ada\"}"};
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = rows, .rows = 5, .columns = 2};
    const cmill_plaid_tokens tokens = {
        .struct_size = sizeof tokens, .vectors = &vectors, .lengths = lengths, .length_count = 3};
    const cmill_new_documents documents = {.struct_size = sizeof documents,
                                           .tokens = &tokens,
                                           .count = 3,
                                           .ids = ids,
                                           .metadata = metadata};
    cmill_transaction *transaction;
    cmill_status status =
        cmill_transaction_open(collection, CMILL_TRANSACTION_WRITE, &transaction, NULL, error);
    if (status == CMILL_OK)
        status = cmill_transaction_add(transaction, &documents, CMILL_REPLACE, NULL, error);
    if (status == CMILL_OK) status = cmill_transaction_commit(transaction, NULL, error);
    cmill_transaction_destroy(transaction); /* This discards whatever was not committed. */
    return status;
}

static cmill_status search(cmill_collection *collection, cmill_error *error) {
    const float rows[1][2] = {{0.8F, 0.6F}};
    const int64_t length = 1;
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = rows, .rows = 1, .columns = 2};
    const cmill_plaid_tokens query = {
        .struct_size = sizeof query, .vectors = &vectors, .lengths = &length, .length_count = 1};
    const cmill_filter filter = {
        .struct_size = sizeof filter, .condition = "tenant = ?", .parameters = "[\"ada\"]"};
    const cmill_collection_search_options options = {.struct_size = sizeof options,
                                                     .filter = &filter};
    cmill_documents hits = {.struct_size = sizeof hits};
    cmill_transaction *transaction;
    cmill_status status = cmill_transaction_open(collection, 0, &transaction, NULL, error);
    if (status == CMILL_OK)
        status = cmill_transaction_search(transaction, &query, &options, 0, &hits, NULL, error);
    cmill_transaction_destroy(transaction);
    for (size_t i = 0; i < hits.count; i++)
        printf("document %s, score %.2f\n", hits.items[i].id.text, hits.items[i].score);
    cmill_free(hits.items);
    return status;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : "example-collection";
    const cmill_collection_options options = {.struct_size = sizeof options, .create = true};
    cmill_error error;
    cmill_context *context;
    cmill_collection *collection = NULL; /* serves all of the process's threads */
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK)
        status = cmill_collection_open(context, folder, &options, &collection, NULL, &error);
    if (status == CMILL_OK) status = add(collection, &error);
    if (status == CMILL_OK) status = search(collection, &error);
    cmill_collection_destroy(collection);
    cmill_context_destroy(context);
    if (status != CMILL_OK) fprintf(stderr, "%s\n", error.message);
    return status != CMILL_OK;
}
