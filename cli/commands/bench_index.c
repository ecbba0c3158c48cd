/* Generates documents and queries of random words, and indexes the documents. A token is its word's
 * vector plus noise, and some words are much commoner than others. */
#include "commands/bench_index.h"

#include "base/error.h"
#include "os/new_file.h"
#include "os/scratch_folder.h"

#include <stdlib.h>

enum { WIDTH = 128, WORDS = 2048, CENTROIDS = 2048 };

static void fill_tokens(float *elements, size_t count, uint64_t seed) {
    for (size_t token = 0; token < count; token++) {
        /* A word's number is the seed of its vector. */
        uint64_t word = random_below(&seed, 1 + random_below(&seed, WORDS));
        for (size_t i = 0; i < WIDTH; i++)
            elements[token * WIDTH + i] = next_random_float(&word) + next_random_float(&seed) / 2;
    }
}

/* Describes the first `count` documents or queries among the elements. */
static cmill_plaid_tokens tokens_of(bench_index *made, size_t count) {
    made->vectors = (cmill_matrix){.struct_size = sizeof made->vectors,
                                   .data = made->elements,
                                   .rows = count * BENCH_LENGTH,
                                   .columns = WIDTH};
    return (cmill_plaid_tokens){.struct_size = sizeof(cmill_plaid_tokens),
                                .vectors = &made->vectors,
                                .lengths = made->lengths,
                                .length_count = count,
                                .normalize = true};
}

static cmill_status build_and_open(cmill_context *context, bench_index *made, const char *folder,
                                   cmill_error *error) {
    const cmill_plaid_tokens documents = tokens_of(made, BENCH_DOCUMENTS);
    const cmill_plaid_recipe recipe = {
        .struct_size = sizeof recipe, .centroids = CENTROIDS, .rounds = 2};
    TRY(cmill_plaid_index_build(context, &documents, &recipe, folder, 0, NULL, NULL, error));
    return cmill_plaid_index_open(context, folder, 0, &made->index, NULL, error);
}

cmill_status make_bench_index(cmill_context *context, bench_index *made, cmill_error *error) {
    const size_t tokens = (size_t)BENCH_DOCUMENTS * BENCH_LENGTH;
    *made = (bench_index){.elements = malloc(tokens * WIDTH * sizeof(float))};
    if (!made->elements) return FAIL_MEMORY(error, "the benchmark");
    for (size_t i = 0; i < BENCH_DOCUMENTS; i++) made->lengths[i] = BENCH_LENGTH;
    fill_tokens(made->elements, tokens, UINT32_MAX);

    char folder[PATH_CAPACITY];
    TRY(create_scratch_folder(folder, error));
    const cmill_status status = build_and_open(context, made, folder, error);
    cmill_delete_flat_folder(folder);
    TRY(status);

    fill_tokens(made->elements, (size_t)BENCH_QUERIES * BENCH_LENGTH, UINT64_MAX);
    made->queries = tokens_of(made, BENCH_QUERIES);
    return CMILL_OK;
}

void release_bench_index(bench_index *made) {
    cmill_plaid_index_destroy(made->index);
    free(made->elements);
}
