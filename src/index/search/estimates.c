/* Rounds a query to bytes, and estimates its MaxSim with documents.
 *
 * The estimate of one product is the query token's true length times the cosine of the two rounded
 * vectors. Rounding moves each element of a vector by a small, independent amount. If those have
 * the variance v, the vector has the length n, and the angle between the vectors is a, then the
 * cosine's error has the variance v (sin a / n)^2. */
#include "index/search/estimates.h"

#include "index/search/exact_scores.h"
#include "index/tokens.h"

#include <math.h>

/* A margin is this many standard deviations, by a model that overstates them. On two
 * collections of ColBERTv2's tokens, 0.25 lost 0.2% to 0.4% of the hits, and 0.5 lost none. With 2,
 * about 12 documents are scored exactly for 10 hits. */
#define MARGIN_DEVIATIONS 2.0

typedef struct {
    /* These serve while the query is rounded. */
    float *token, *sum;
    int8_t *rounded_token;
    /* These serve while documents are estimated. */
    float *best;
    uint8_t *decoded;
} workspace;

static uint64_t lay_out(workspace *self, uint8_t *base, const search_plan *plan) {
    const size_t width = plan->corpus->width;
    carver memory = {base, 0};
    self->token = carve(&memory, width * sizeof(float));
    self->sum = carve(&memory, width * sizeof(float));
    self->rounded_token = carve(&memory, byte_stride(width));
    self->best = carve(&memory, round_up(plan->longest, BYTE_BLOCK_TOKENS) * sizeof(float));
    self->decoded = carve(&memory, decoding_scratch_size(width));
    return memory.size;
}

uint64_t cmill_estimates_workspace_size(const search_plan *plan) {
    workspace unused;
    return lay_out(&unused, NULL, plan);
}

/* ---- The query ---- */

void cmill_rounded_query_carve(rounded_query *rounded, carver *memory, const search_plan *plan) {
    const size_t blocks = divide_up(plan->longest, BYTE_BLOCK_TOKENS);
    rounded->blocks = carve(memory, blocks * sizeof(byte_block));
    rounded->elements =
        carve(memory, blocks * BYTE_BLOCK_TOKENS * byte_stride(plan->corpus->width));
}

static void copy_token(const search_query *query, size_t number, float *restrict token) {
    const size_t panel = query->plan->kernel->panel_tokens, width = query->corpus->width;
    const float *first = query->panels + number / panel * panel * width + number % panel;
    for (size_t i = 0; i < width; i++) token[i] = first[i * panel];
}

cmill_status cmill_round_query(const search_query *query, rounded_query *rounded) {
    const size_t width = query->corpus->width, stride = byte_stride(width);
    workspace memory;
    lay_out(&memory, workspace_of(query->threads), query->plan);
    memset(memory.sum, 0, width * sizeof(float));
    rounded->block_count = divide_up(query->count, BYTE_BLOCK_TOKENS);
    rounded->total_length = 0;
    double squares = 0, rounding_squares = 0;
    for (size_t first = 0; first < query->count; first += BYTE_BLOCK_TOKENS) {
        byte_block *block = &rounded->blocks[first / BYTE_BLOCK_TOKENS];
        *block = (byte_block){.elements = rounded->elements + first * stride};
        memset(block->elements, 0, BYTE_BLOCK_TOKENS * stride);
        for (size_t token = first; token < min_u64(first + BYTE_BLOCK_TOKENS, query->count);
             token++) {
            copy_token(query, token, memory.token);
            const double in_bytes =
                cmill_block_add_token(block, memory.token, width, memory.rounded_token);
            const double scale = block->scales[token - first], length = scale * in_bytes;
            rounded->total_length += length;
            squares += length * length;
            rounding_squares += scale * scale * ROUNDING_VARIANCE;
            for (size_t i = 0; i < width; i++) memory.sum[i] += memory.token[i];
        }
        query->plan->kernel->prepare_block(block, stride);
        TRY(count_work(query->threads, stride * CACHE_MISS_WORK));
    }
    rounded->spread = fmax(cmill_row_length(memory.sum, width), sqrt(squares));
    rounded->variance = squares > 0 ? rounding_squares / squares : 0;
    return CMILL_OK;
}

/* ---- Documents ---- */

typedef struct {
    const search_query *query;
    const rounded_query *rounded;
    const scored_id *documents;
    estimate *estimates;
} estimating;

/* Adds up the query tokens' best products, in an order that vectorises and is always the same. */
static double total_score(const rounded_query *rounded, const float *best) {
    enum { SUMS = 4 };
    double total = 0;
    for (size_t b = 0; b < rounded->block_count; b++) {
        const float *scales = rounded->blocks[b].scales, *products = best + b * BYTE_BLOCK_TOKENS;
        float sums[SUMS] = {0};
        for (size_t first = 0; first < BYTE_BLOCK_TOKENS; first += SUMS)
            for (size_t i = 0; i < SUMS; i++) sums[i] += scales[first + i] * products[first + i];
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return total;
}

static estimate finish_estimate(const estimating *self, const estimation *state,
                                const token_codec *codec) {
    const rounded_query *rounded = self->rounded;
    if (rounded->total_length == 0) return (estimate){0, 0};
    const double score = total_score(rounded, state->best);
    const double shortest = state->shortest > 1 ? state->shortest : 1;
    const double variance = rounded->variance + codec->bytes.variance / (shortest * shortest);
    const double cosine = score / rounded->total_length;
    /* The second term is the square of the angle by which rounding alone turns a vector. It leaves
     * a margin even where the query and the document match exactly. */
    const double sine_square =
        fabs(1 - cosine * cosine) + variance * (double)self->query->corpus->width;
    const double margin = MARGIN_DEVIATIONS * rounded->spread * sqrt(variance * sine_square);
    return (estimate){(float)score, (float)margin};
}

enum { PIECES_AHEAD = 2 };

/* Walks through the tokens of some documents, a piece at a time, ahead of their estimation. */
typedef struct {
    const search_corpus *corpus;
    const scored_id *document, *end;
    uint64_t done; /* of the document's tokens */
} lookahead;

/* Returns the next piece for the kernel to prefetch, or none at the end. The kernel must read a
 * piece's codes to do that, so this prefetches the codes two documents ahead. Finding those takes
 * the document's start, which it prefetches four documents ahead. */
static token_span next_piece(lookahead *self) {
    if (self->document == self->end) return (token_span){0};
    if (self->done == 0 && self->end - self->document > 2)
        prefetch_document(self->corpus, self->document[2].id, false);
    if (self->done == 0 && self->end - self->document > 4) {
        uint64_t number = self->document[4].id;
        const corpus_chunk *chunk = chunk_of(self->corpus, &number);
        prefetch_to_l1(chunk->starts, number * sizeof(uint64_t));
    }
    const token_span all = tokens_of(self->corpus, self->document->id);
    const token_span piece = tokens_within(self->corpus, all, self->done, DECODED_TOKENS);
    self->done += piece.count;
    if (self->done == all.count) {
        self->document++;
        self->done = 0;
    }
    return piece;
}

static cmill_status estimate_documents(const void *job, query_thread *thread, size_t first,
                                       size_t end) {
    const estimating *self = job;
    const search_plan *plan = self->query->plan;
    const search_corpus *corpus = plan->corpus;
    workspace memory;
    lay_out(&memory, workspace_of(thread), plan);
    estimation state = {.corpus = corpus,
                        .blocks = self->rounded->blocks,
                        .block_count = self->rounded->block_count,
                        .scratch = memory.decoded,
                        .best = memory.best};
    const size_t padded = state.block_count * BYTE_BLOCK_TOKENS;
    lookahead ahead = {
        .corpus = corpus, .document = self->documents + first, .end = self->documents + end};
    for (int i = 0; i < PIECES_AHEAD; i++) next_piece(&ahead);
    for (size_t i = first; i < end; i++) {
        const token_span document = tokens_of(corpus, self->documents[i].id);
        /* A finite start lets the scale of a missing token, which is 0, multiply it. */
        for (size_t token = 0; token < padded; token++) state.best[token] = -1e9F;
        state.shortest = INFINITY;
        for (uint64_t done = 0; done < document.count; done += DECODED_TOKENS) {
            const token_span tokens = tokens_within(corpus, document, done, DECODED_TOKENS);
            plan->kernel->estimate_tokens(&state, tokens, next_piece(&ahead));
            TRY(count_work(thread, tokens.count * padded * corpus->width / BYTE_PRODUCTS_PER_WORK));
        }
        self->estimates[i] = finish_estimate(self, &state, document.codec);
    }
    return CMILL_OK;
}

cmill_status cmill_estimate_scores(const search_query *query, const rounded_query *rounded,
                                   const scored_id *documents, size_t count, estimate *estimates) {
    const size_t products = rounded->block_count * BYTE_BLOCK_TOKENS * query->corpus->width;
    const double work =
        (double)(count * products) * mean_length(query->corpus) / (double)BYTE_PRODUCTS_PER_WORK;
    const estimating self = {
        .query = query, .rounded = rounded, .documents = documents, .estimates = estimates};
    return cmill_query_share(query, cmill_query_threads_for(query, work), estimate_documents, &self,
                             count);
}
