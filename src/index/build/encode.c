/* Encodes the tokens, and measures on a sample of them how much the encoding loses. */
#include "index/build/encode.h"

#include "assign/pruned/cells.h"
#include "index/build/draws.h"
#include "index/store/kernel.h"
#include "index/store/packing.h"

#include <math.h>
#include <stdlib.h>

/* The bytes that are packed at once. They hold at least one row of any width. */
enum { PACKED_PER_WRITE = CMILL_PLAID_MAX_INDEX_WIDTH };

/* On ColBERTv2 tokens with 8,192 centroids, 6, 9 and 12 lists for each centroid left 97.1%, 98.0%
 * and 98.5% of the codes exact, and raised the mean squared residual by 1.8%, 1.2% and 0.8%. Twice
 * the rounds gained nothing. */
static const pruning_effort FAST_CODES_EFFORT = {.lists_per_centroid = 9, .rounds = 4};

typedef struct {
    const pack_kernel *kernel;
    const cmill_plaid_codebook *codebook;
    const cmill_plaid_buckets *buckets;
    encoding_sink sink;
    uint64_t first_token; /* of this rank */
    /* Each drawn token's cosine has a place of its own, since a batch may come twice. */
    draw_plan draws;
    float *cosines;
    unpacker table;
} encoding;

/* Returns the cosine between a token and its decoded form. */
static float cosine_of(const encoding *self, int64_t code, const float *residual,
                       const uint8_t *packed) {
    const float *centroid = centroid_of(self->codebook, (size_t)code);
    const size_t per_byte = 8 / self->table.nbits;
    double product = 0, token_square = 0, decoded_square = 0;
    for (size_t first = 0; first < self->codebook->width; first += per_byte, packed++)
        for (size_t i = 0; i < per_byte; i++) {
            const double token = (double)centroid[first + i] + residual[first + i];
            const double decoded =
                (double)centroid[first + i] + self->table.weights[*packed * per_byte + i];
            product += token * decoded;
            token_square += token * token;
            decoded_square += decoded * decoded;
        }
    return (float)(product / fmax(sqrt(token_square * decoded_square), SHORTEST_TOKEN));
}

static void note_cosines(const encoding *self, uint64_t first, size_t count, const int64_t *codes,
                         const float *residuals, const uint8_t *packed) {
    const size_t width = self->codebook->width;
    const uint64_t end = draws_before(&self->draws, first + count);
    for (uint64_t draw = draws_before(&self->draws, first); draw < end; draw++) {
        const size_t row = drawn_row(&self->draws, draw) - first;
        self->cosines[draw] = cosine_of(self, codes[row], residuals + row * width,
                                        packed + packed_size(row * width, self->table.nbits));
    }
}

static cmill_status pack_batch(const void *state, uint64_t first, size_t count,
                               const int64_t *codes, const float *residuals, cmill_error *error) {
    const encoding *self = state;
    const size_t width = self->codebook->width;
    const size_t max_rows = PACKED_PER_WRITE / packed_size(width, self->buckets->nbits);
    uint8_t packed[PACKED_PER_WRITE];
    first += self->first_token;
    for (size_t row = 0; row < count; row += max_rows) {
        const size_t taken = min_u64(max_rows, count - row);
        self->kernel->pack(self->buckets, residuals + row * width, taken * width, packed);
        if (self->cosines)
            note_cosines(self, first + row, taken, codes + row, residuals + row * width, packed);
        TRY(self->sink.write(self->sink.state, first + row, taken, codes + row, packed, error));
    }
    return CMILL_OK;
}

static void pack_row(const void *state, const float *residual, uint8_t *packed) {
    const encoding *self = state;
    self->kernel->pack(self->buckets, residual, self->codebook->width, packed);
}

/* Takes rows that a GPU has packed. Only those that are drawn for a cosine are read again. */
static cmill_status write_packed(const void *state, const packed_rows *rows, cmill_error *error) {
    const encoding *self = state;
    const cmill_plaid_codebook *codebook = self->codebook;
    const uint64_t first = self->first_token + rows->first;
    const uint64_t end = self->cosines ? draws_before(&self->draws, first + rows->count) : 0;
    for (uint64_t draw = draws_before(&self->draws, first); draw < end; draw++) {
        const size_t row = drawn_row(&self->draws, draw) - first;
        float *residual = rows->scratch_row;
        TRY(cmill_row_source_read(rows->vectors, row, 1, residual, NULL, error));
        codebook->kernel->subtract_centroids(residual, residual, &rows->codes[row], 1, codebook);
        self->cosines[draw] =
            cosine_of(self, rows->codes[row], residual,
                      rows->packed + packed_size(row * codebook->width, self->buckets->nbits));
    }
    return self->sink.write(self->sink.state, first, rows->count, rows->codes, rows->packed, error);
}

void cmill_encode_add_work(const build_context *build, assignment_work *work) {
    const uint64_t centroids = build->recipe.centroids;
    add_assignments(work, build->tokens->own.rows.rows,
                    build->recipe.fast_codes
                        ? cmill_pruned_comparisons(centroids, FAST_CODES_EFFORT)
                        : centroids);
}

static cmill_status assign_tokens(build_context *build, const cmill_plaid_codebook *codebook,
                                  assignment_sink sink) {
    pruning pruned = {0};
    cmill_status status = CMILL_OK;
    if (build->recipe.fast_codes)
        status = cmill_pruning_open(build->call, codebook, FAST_CODES_EFFORT, build->memory.held,
                                    &pruned);
    if (status == CMILL_OK)
        status =
            cmill_build_assign(build, codebook, cells_of(&pruned), &build->tokens->own.rows, sink);
    cmill_pruning_close(&pruned);
    return status;
}

cmill_status cmill_encode(build_context *build, const cmill_plaid_codebook *codebook,
                          const cmill_plaid_buckets *buckets, encoding_sink sink,
                          double *mean_cosine) {
    const row_share *own = &build->tokens->own;
    encoding self = {.kernel = pick_kernel(cmill_pack_builds, codebook->context->features),
                     .codebook = codebook,
                     .buckets = buckets,
                     .sink = sink,
                     .first_token = own->first,
                     .draws = {own->total, min_u64(own->total, MAX_COSINES),
                               branch_seed(build->recipe.seed, DRAW_COSINES)}};
    if (mean_cosine) {
        self.cosines = calloc(MAX_COSINES, sizeof *self.cosines);
        if (!self.cosines) return FAIL_MEMORY(build->call->error, "the cosines");
        cmill_unpacker_fill(&self.table, buckets->nbits, buckets->weights);
    }
    const residual_packing packing = {.nbits = buckets->nbits,
                                      .cutoffs = buckets->cutoffs,
                                      .pack_row = pack_row,
                                      .write = write_packed};
    const assignment_sink packer = {.write = pack_batch,
                                    .state = &self,
                                    .wants_residuals = true,
                                    .stage = "encoding",
                                    .packing = &packing};
    cmill_status status = assign_tokens(build, codebook, packer);
    if (mean_cosine && status == CMILL_OK) {
        /* Each cosine is zero on every rank but one, so summing the bits gathers them all. */
        status = cmill_ranks_allreduce(build->call, self.cosines, divide_up(self.draws.count, 2),
                                       REDUCE_SUM);
        double sum = 0;
        for (size_t i = 0; i < self.draws.count; i++) sum += self.cosines[i];
        *mean_cosine = sum / (double)self.draws.count;
    }
    free(self.cosines);
    return status;
}
