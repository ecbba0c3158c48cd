/* The route that orders a request's own documents by MaxSim with its query. No collection takes
 * part, and the vectors are used as they are, whatever their length. */
#include "serve/handlers.h"
#include "serve/requests.h"

#include <math.h>
#include <stdlib.h>

/* A request may call for this many multiplications, which take some seconds. */
#define MAX_PRODUCTS 1e11

typedef struct {
    size_t index;
    double score;
} ranked_document;

typedef struct {
    matrix_list query, documents;
    ranked_document *ranking;
} reranking;

static float product(const float *a, const float *b, size_t width) {
    enum { CHAINS = 16 }; /* Independent sums let the compiler use vector instructions. */
    float sums[CHAINS] = {0}, total = 0;
    const size_t whole = width / CHAINS * CHAINS;
    for (size_t i = whole; i < width; i++) total += a[i] * b[i];
    for (size_t first = 0; first < whole; first += CHAINS)
        for (size_t i = 0; i < CHAINS; i++) sums[i] += a[first + i] * b[first + i];
    for (size_t i = 0; i < CHAINS; i++) total += sums[i];
    return total;
}

static cmill_status score_document(exchange *client, const matrix_list *query, const float *rows,
                                   size_t count, double *score) {
    const size_t width = query->width;
    bool are_finite = true;
    for (const float *token = query->elements; token < query->elements + query->rows * width;
         token += width) {
        float best = -INFINITY;
        for (const float *row = rows; row < rows + count * width; row += width) {
            const float each = product(token, row, width);
            are_finite &= isfinite(each) != 0;
            if (each > best) best = each;
        }
        *score += best;
        if (!client->run.progress(NULL, client->run.user)) return CMILL_CANCELLED;
    }
    return are_finite ? CMILL_OK : FAIL_INPUT(&client->error, "a score is not finite in float32");
}

static int better_first(const void *a, const void *b) {
    const ranked_document *left = a, *right = b;
    if (left->score != right->score) return left->score > right->score ? -1 : 1;
    return (left->index > right->index) - (left->index < right->index);
}

static cmill_status rank(exchange *client, reranking *self) {
    const matrix_list *documents = &self->documents;
    TRY(read_lone_query(&client->body, &self->query, &client->error));
    TRY(read_matrices(&client->body, "documents", SIZE_MAX, &self->documents, &client->error));
    if (documents->count == 0)
        return FAIL_INPUT(&client->error, "there are no documents; give at least one");
    TRY(check_width(client, documents->width, self->query.width));
    if ((double)self->query.rows * (double)(documents->rows * documents->width) > MAX_PRODUCTS)
        return FAIL_INPUT(
            &client->error,
            "the query's tokens times the documents' elements are over %g; send fewer",
            MAX_PRODUCTS);
    self->ranking = calloc(documents->count, sizeof *self->ranking);
    if (!self->ranking) return FAIL_MEMORY(&client->error, "the scores");
    const float *rows = documents->elements;
    for (size_t i = 0; i < documents->count; i++) {
        const size_t count = (size_t)documents->lengths[i];
        self->ranking[i].index = i;
        TRY(score_document(client, &self->query, rows, count, &self->ranking[i].score));
        rows += count * documents->width;
    }
    qsort(self->ranking, documents->count, sizeof *self->ranking, better_first);
    reply_format(client, "{\"num_documents\":%zu,\"results\":[", documents->count);
    for (size_t i = 0; i < documents->count; i++) {
        reply_format(client, "%s{\"index\":%zu,\"score\":", i ? "," : "", self->ranking[i].index);
        reply_score(client, self->ranking[i].score);
        reply_format(client, "}");
    }
    reply_format(client, "]}");
    return CMILL_OK;
}

cmill_status rerank(exchange *self) {
    reranking state = {0};
    const cmill_status status = rank(self, &state);
    free(state.ranking);
    release_matrices(&state.query);
    release_matrices(&state.documents);
    return status;
}
