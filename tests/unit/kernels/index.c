/* The index's float32 search loops and its packing, against plain C. */
#include "checks.h"

#include "../plaid_data.h"
#include "assign/reference.h"
#include "index/search/kernel.h"
#include "index/store/kernel.h"

typedef struct {
    size_t centroids, width, query_tokens, document_tokens;
    uint32_t nbits;
} search_shape;

typedef struct {
    const search_kernel *kernel;
    search_corpus index;
    const float *rows; /* the query's */
    query_tokens query;
    token_span document;
    float *scores;
} search_case;

static double best_product(const float *token, const float *rows, size_t count, size_t width) {
    double best = -INFINITY;
    for (size_t row = 0; row < count; row++)
        best = fmax(best, cmill_assign_score(token, rows + row * width, width));
    return best;
}

static void check_probes(const search_case *self, size_t probes) {
    const size_t centroids = self->index.centroid_count, width = self->index.width;
    scored_id *items = allocate(self->query.count * probes * sizeof *items);
    shortlist lists[FLOAT_BLOCK_TOKENS];
    for (size_t token = 0; token < self->query.count; token++)
        lists[token] = (shortlist){items + token * probes, 0, probes};
    self->kernel->score_centroids(&self->index, self->query, self->scores);
    self->kernel->probe(&self->index, self->query, self->scores, lists);
    for (size_t token = 0; token < self->query.count; token++) {
        assert_int_equal(lists[token].count,
                         min_u64(probes, self->index.list_sets->starts[centroids]));
        cmill_sort_best_first(lists[token].items, lists[token].count);
        const scored_id worst = lists[token].items[lists[token].count - 1];
        size_t as_good = 0;
        for (size_t code = 0; code < centroids; code++) {
            const scored_id each = {self->scores[code * self->query.padded_count + token],
                                    (uint32_t)code};
            const double expected = cmill_assign_score(self->rows + token * width,
                                                       corpus_centroid(&self->index, code), width);
            assert_true(fabs(each.score - expected) < 1e-6 * (double)width);
            const bool has_documents =
                self->index.list_sets->starts[code] < self->index.list_sets->starts[code + 1];
            as_good += has_documents && !ranks_below(each, worst);
        }
        assert_int_equal(as_good, lists[token].count);
    }
    free(items);
}

static void check_scores(const search_case *self) {
    const size_t width = self->index.width, count = self->document.count;
    float *centroids = allocate(count * width * sizeof(float)),
          *decoded = allocate(count * width * sizeof(float));
    for (size_t token = 0; token < count; token++) {
        const float *centroid =
            corpus_centroid(&self->index, load_le64(self->document.codes + 8 * token));
        memcpy(centroids + token * width, centroid, width * sizeof(float));
        cmill_decode_row(&self->document.codec->table, centroid,
                         self->document.packed + token * self->index.row_size, width,
                         decoded + token * width);
    }
    double rough = 0, exact = 0;
    for (size_t token = 0; token < self->query.count; token++) {
        rough += best_product(self->rows + token * width, centroids, count, width);
        exact += best_product(self->rows + token * width, decoded, count, width);
    }
    float *scratch = allocate(self->kernel->tile_tokens * width * sizeof(float));
    float *best = allocate(self->query.padded_count * sizeof(float));
    const double margin = 1e-6 * (double)(width * self->query.count);
    assert_true(fabs(self->kernel->rough_score(self->query, self->scores, self->document) - rough) <
                margin);
    for (size_t token = 0; token < self->query.padded_count; token++) best[token] = -INFINITY;
    const size_t half = divide_up(count, 2);
    for (size_t first = 0; first < count; first += half)
        self->kernel->score_tokens(&self->index, self->query,
                                   tokens_within(&self->index, self->document, first, half),
                                   scratch, best);
    assert_true(fabs(sum_in_order(best, self->query.count) - exact) < margin);
    free(centroids);
    free(decoded);
    free(scratch);
    free(best);
}

static void check_shape(const search_kernel *kernel, search_shape shape, uint64_t *seed) {
    const size_t width = shape.width, panel = kernel->panel_tokens,
                 padded = round_up(shape.query_tokens, panel);
    const size_t row_size = packed_size(width, shape.nbits);
    float *centroids = make_matrix(uniform, shape.centroids, width, seed);
    float *rows = make_matrix(uniform, shape.query_tokens, width, seed);
    float *weights = make_matrix(uniform, 1, 256, seed),
          *panels = allocate(padded * width * sizeof(float));
    for (size_t token = 0; token < padded; token++)
        for (size_t i = 0; i < width; i++)
            panels[(token / panel * width + i) * panel + token % panel] =
                token < shape.query_tokens ? rows[token * width + i] : 0;
    int64_t *codes = allocate(shape.document_tokens * sizeof *codes);
    for (size_t i = 0; i < shape.document_tokens; i++)
        codes[i] = (int64_t)random_below(seed, shape.centroids);
    uint8_t *packed = allocate(shape.document_tokens * row_size);
    random_bytes(packed, shape.document_tokens * row_size, seed);
    /* The first list has one document, and each of the others has one or none. */
    uint64_t *list_starts = allocate((shape.centroids + 1) * sizeof *list_starts);
    list_starts[0] = 0;
    for (size_t code = 0; code < shape.centroids; code++)
        list_starts[code + 1] = list_starts[code] + (code == 0 || random_below(seed, 4) > 0);

    const list_set lists = {.count = shape.centroids, .starts = list_starts};
    token_codec codec = {
        .centroids = centroids, .centroid_count = shape.centroids, .code_size = sizeof *codes};
    const search_case self = {kernel,
                              {.centroid_count = shape.centroids,
                               .width = width,
                               .row_size = row_size,
                               .list_sets = &lists,
                               .centroids = centroids},
                              rows,
                              {panels, shape.query_tokens, padded},
                              {(void *)codes, packed, shape.document_tokens, &codec},
                              allocate(shape.centroids * padded * sizeof(float))};
    cmill_unpacker_fill(&codec.table, shape.nbits, weights);
    check_probes(&self, 1 + random_below(seed, shape.centroids));
    check_scores(&self);
    free(centroids);
    free(rows);
    free(weights);
    free(panels);
    free(codes);
    free(packed);
    free(self.scores);
    free(list_starts);
}

void check_index_scores(cmill_context *context, uint64_t seed) {
    const search_kernel *kernel = pick_kernel(cmill_search_builds, context->features);
    for (size_t tokens = 1; tokens <= FLOAT_BLOCK_TOKENS; tokens++) {
        const uint32_t nbits = 1U << random_below(&seed, 4);
        const size_t centroids = 1 + random_below(&seed, 30), length = 1 + random_below(&seed, 26);
        check_shape(kernel,
                    (search_shape){centroids, (1 + random_below(&seed, 12)) * 8 / nbits, tokens,
                                   length, nbits},
                    &seed);
        check_shape(kernel, (search_shape){centroids, 32 + tokens % 2 * 64, tokens, length, 4},
                    &seed);
    }
}

/* Bit by bit, as packing.h describes it. */
static void pack_plainly(const cmill_plaid_buckets *buckets, const float *elements, size_t count,
                         uint8_t *packed) {
    memset(packed, 0, count * buckets->nbits / 8);
    for (size_t i = 0; i < count; i++) {
        unsigned number = 0;
        for (size_t k = 0; k + 1 < 1U << buckets->nbits; k++)
            number += buckets->cutoffs[k] < elements[i];
        for (size_t bit = 0; bit < buckets->nbits; bit++) {
            const size_t place = i * buckets->nbits + bit;
            packed[place / 8] |= (uint8_t)((number >> bit & 1) << (7 - place % 8));
        }
    }
}

/* Every length of tail, with elements that lie on a cutoff, between two, and beyond them all. */
void check_index_packing(cmill_context *context, uint64_t seed) {
    const pack_kernel *kernel = pick_kernel(cmill_pack_builds, context->features);
    for (uint32_t nbits = 1; nbits <= 8; nbits *= 2)
        for (size_t size = 1; size <= 20 * (size_t)nbits; size++) {
            cmill_plaid_buckets buckets = {.nbits = nbits, .cutoffs = {-1}};
            const size_t cutoffs = (1U << nbits) - 1, count = size * 8 / nbits;
            for (size_t k = 1; k < cutoffs; k++)
                buckets.cutoffs[k] = buckets.cutoffs[k - 1] + (float)random_below(&seed, 3);
            float *elements = allocate(count * sizeof *elements);
            for (size_t i = 0; i < count; i++)
                elements[i] = buckets.cutoffs[random_below(&seed, cutoffs)] +
                              0.5F * (float)random_below(&seed, 3) - 0.5F;
            elements[random_below(&seed, count)] = size % 2 ? NAN : INFINITY;
            uint8_t *packed = allocate(size), *expected = allocate(size);
            kernel->pack(&buckets, elements, count, packed);
            pack_plainly(&buckets, elements, count, expected);
            assert_memory_equal(packed, expected, size);
            free(elements);
            free(packed);
            free(expected);
        }
}
