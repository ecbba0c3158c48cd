/* Searches a small index that is made in memory, both by the cascade and with a fixed effort, and
 * compares the hits with the best documents by the reference. */
#include "index/search/selftest.h"

#include "index/search/handle.h"
#include "index/search/reference.h"

#include <math.h>
#include <stdlib.h>

/* There are enough documents for the cascade to rank them from the lists, and the width leaves a
 * partial vector on every instruction set. */
enum { DOCUMENTS = 600, LENGTH = 3, CENTROIDS = 96, WIDTH = 72, NBITS = 4, TOP_K = 4 };
enum { TOKENS = DOCUMENTS * LENGTH, ROW_SIZE = WIDTH * NBITS / 8, QUERY_TOKENS = TOP_K * LENGTH };

typedef struct {
    float centroids[CENTROIDS * WIDTH], query[QUERY_TOKENS * WIDTH];
    int64_t codes[TOKENS], lists[TOKENS];
    uint8_t packed[TOKENS * ROW_SIZE];
    uint64_t document_starts[DOCUMENTS + 1], chunk_starts[2], list_starts[CENTROIDS + 1];
    index_chunk chunk;
    cmill_plaid_index index;
    double scores[DOCUMENTS]; /* by the reference */
} test_data;

static void fill_lists(test_data *self) {
    uint64_t count = 0;
    for (int64_t code = 0; code < CENTROIDS; code++) {
        for (int64_t document = 0; document < DOCUMENTS; document++) {
            const int64_t *codes = self->codes + document * LENGTH;
            if (codes[0] == code || codes[1] == code || codes[2] == code)
                self->lists[count++] = document;
        }
        self->list_starts[code + 1] = count;
    }
}

static void fill_index(test_data *self) {
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(self->centroids); i++)
        self->centroids[i] = 0.2F * next_random_float(&seed);
    for (size_t i = 0; i < TOKENS; i++) self->codes[i] = (int64_t)random_below(&seed, CENTROIDS);
    for (size_t i = 0; i < sizeof self->packed; i++) self->packed[i] = (uint8_t)next_random(&seed);
    for (size_t i = 0; i <= DOCUMENTS; i++) self->document_starts[i] = i * LENGTH;
    fill_lists(self);
    self->chunk_starts[1] = DOCUMENTS;
    self->chunk.tokens = (stored_tokens){(const uint8_t *)self->codes, self->packed, TOKENS};
    self->index.stored = (stored_index){.centroid_count = CENTROIDS,
                                        .width = WIDTH,
                                        .row_size = ROW_SIZE,
                                        .nbits = NBITS,
                                        .documents = DOCUMENTS,
                                        .documents_with_tokens = DOCUMENTS,
                                        .centroids.data = (uint8_t *)self->centroids,
                                        .document_starts = self->document_starts,
                                        .chunk_starts = self->chunk_starts,
                                        .list_starts = self->list_starts,
                                        .chunk_count = 1,
                                        .chunks = &self->chunk,
                                        .lists.data = (const uint8_t *)self->lists};
    for (size_t i = 0; i < 1 << NBITS; i++)
        self->index.stored.weights[i] = 0.01F * ((float)i - 7.5F);
}

/* The query is the tokens of TOP_K documents that lie far apart. */
static void fill_query(test_data *self) {
    const search_corpus *corpus = &self->index.corpus;
    for (size_t i = 0; i < QUERY_TOKENS; i++) {
        const size_t token = i / LENGTH * (DOCUMENTS - 1) / (TOP_K - 1) * LENGTH + i % LENGTH;
        cmill_decode_row(&self->index.codecs.codecs->table,
                         corpus_centroid(corpus, (size_t)self->codes[token]),
                         self->packed + token * ROW_SIZE, WIDTH, self->query + i * WIDTH);
    }
    for (size_t id = 0; id < DOCUMENTS; id++)
        self->scores[id] = cmill_search_reference(corpus, self->query, QUERY_TOKENS, id);
}

/* A hit is right if it has its document's score, and exactly `rank` documents score higher. */
static bool is_right(const test_data *self, cmill_plaid_hit hit, size_t rank) {
    if (hit.id < 0 || hit.id >= DOCUMENTS) return false;
    size_t higher = 0;
    for (size_t id = 0; id < DOCUMENTS; id++)
        if (self->scores[id] > self->scores[hit.id]) higher++;
    return higher == rank && fabs(hit.score - self->scores[hit.id]) < 1e-5;
}

static cmill_status check_search(const test_data *self, uint64_t candidates, cmill_run *run,
                                 cmill_error *error) {
    const cmill_matrix rows = {
        .struct_size = sizeof rows, .data = self->query, .rows = QUERY_TOKENS, .columns = WIDTH};
    const cmill_plaid_tokens query = {.struct_size = sizeof query,
                                      .vectors = &rows,
                                      .lengths = (const int64_t[]){QUERY_TOKENS},
                                      .length_count = 1};
    const cmill_plaid_search_options options = {
        .struct_size = sizeof options, .top_k = TOP_K, .candidates = candidates};
    cmill_plaid_results results = {.struct_size = sizeof results};
    TRY(cmill_plaid_index_search(&self->index, &query, &options, &results, run, error));
    bool are_right = true;
    for (size_t rank = 0; rank < TOP_K; rank++)
        if (!is_right(self, results.hits[rank], rank)) are_right = false;
    cmill_free(results.hits);
    return cmill_expect(self->index.context, are_right, "search result", error);
}

static cmill_status check_both_ways(test_data *self, cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, self->index.context, run, error));
    /* Even these few centroids are grouped, so that the test goes through that step too. */
    TRY(cmill_call_end(&call, cmill_index_prepare_search(&call, &self->index, 0)));
    fill_query(self);
    TRY(check_search(self, 0, run, error));
    return check_search(self, 40, run, error);
}

static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    test_data *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(error, "the search's self-test");
    self->index.context = context;
    fill_index(self);
    const cmill_status status = check_both_ways(self, run, error);
    cmill_index_release_search(&self->index);
    free(self);
    return status;
}

const self_test cmill_search_self_test = {"search self-test", test};
