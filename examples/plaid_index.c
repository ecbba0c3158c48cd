/* Builds an index of three documents in the folder that it is given, and searches it. */
#include <checkmill.h>

#include <inttypes.h>
#include <stdio.h>

static cmill_status build(cmill_context *context, const char *folder, cmill_error *error) {
    const float tokens[5][2] = {{1, 0}, {0, 1}, {0.6F, 0.8F}, {-1, 0}, {0, -1}};
    const int64_t lengths[3] = {2, 1, 2};
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = tokens, .rows = 5, .columns = 2};
    const cmill_plaid_tokens documents = {.struct_size = sizeof documents,
                                          .vectors = &vectors,
                                          .lengths = lengths,
                                          .length_count = 3};
    return cmill_plaid_index_build(context, &documents, NULL, folder, 0, NULL, NULL, error);
}

static cmill_status search(const cmill_plaid_index *index, cmill_error *error) {
    const float tokens[1][2] = {{0.8F, 0.6F}};
    const int64_t length = 1;
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = tokens, .rows = 1, .columns = 2};
    const cmill_plaid_tokens query = {
        .struct_size = sizeof query, .vectors = &vectors, .lengths = &length, .length_count = 1};
    const cmill_plaid_search_options options = {.struct_size = sizeof options, .top_k = 2};
    cmill_plaid_results results = {.struct_size = sizeof results};
    const cmill_status status =
        cmill_plaid_index_search(index, &query, &options, &results, NULL, error);
    for (size_t i = 0; i < results.hits_per_query; i++)
        printf("document %" PRId64 ", score %.2f\n", results.hits[i].id, results.hits[i].score);
    cmill_free(results.hits);
    return status;
}

int main(int argc, char **argv) {
    const char *folder = argc > 1 ? argv[1] : "example-index";
    cmill_error error;
    cmill_context *context;
    cmill_plaid_index *index = NULL; /* serves any number of searches, from any thread */
    cmill_status status = cmill_context_create(NULL, &context, &error);
    if (status == CMILL_OK) status = build(context, folder, &error);
    if (status == CMILL_OK)
        status = cmill_plaid_index_open(context, folder, CMILL_PLAID_MAP, &index, NULL, &error);
    if (status == CMILL_OK) status = search(index, &error);
    cmill_plaid_index_destroy(index);
    cmill_context_destroy(context);
    if (status != CMILL_OK) fprintf(stderr, "%s\n", error.message);
    return status != CMILL_OK;
}
