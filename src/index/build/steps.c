/* The public calls that each run one step of a build: k-means, calibration, encoding and decoding.
 */
#include "base/sized.h"
#include "index/build/calibrate.h"
#include "index/build/documents.h"
#include "index/build/encode.h"
#include "index/build/kmeans.h"
#include "index/store/packing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    api_call call;
    token_input tokens;
    build_context build;
    token_sample sample;
    pages centroids;
    residual_tables tables;
} single_step;

static cmill_status end_step(single_step *self, cmill_status status) {
    cmill_build_close(&self->build, status);
    free(self->tables.mean_magnitudes);
    cmill_pages_release(&self->centroids);
    cmill_spill_close(&self->sample.copy);
    cmill_tokens_close(&self->tokens);
    return cmill_call_end(&self->call, status);
}

static assignment_work count_work(const single_step *self) {
    assignment_work work = {0};
    if (self->sample.purpose == DRAW_TRAINING)
        cmill_kmeans_add_work(&self->build, &self->sample.own, &work);
    else
        add_assignments(&work, self->sample.own.rows.rows, self->build.recipe.centroids);
    return work;
}

/* Selects the devices, validates the tokens, and draws the sample for training or calibration. */
static cmill_status draw_sample(single_step *self, draw_purpose purpose) {
    TRY(cmill_sample_open(&self->build, &self->sample, purpose));
    TRY(cmill_build_select_devices(&self->build, count_work(self)));
    TRY(cmill_validate_documents(&self->build, &self->tokens, &self->sample, 1));
    /* Validation may have made the sample smaller. */
    cmill_series_set_total(&self->call, count_work(self).rows);
    return CMILL_OK;
}

static cmill_status train(single_step *self, const cmill_plaid_tokens *tokens,
                          const cmill_plaid_recipe *recipe, cmill_plaid_centroids *centroids) {
    build_context *build = &self->build;
    cmill_error *error = self->call.error;
    TRY(cmill_sized_check(centroids, "centroids", error));
    TRY(cmill_tokens_open(&self->call, &self->tokens, tokens));
    if (self->tokens.has_lengths) TRY(cmill_tokens_check_lengths(&self->call, &self->tokens));
    TRY(cmill_build_open(build, &self->call, &self->tokens, recipe));
    TRY(cmill_build_plan(build, 0));
    TRY(draw_sample(self, DRAW_TRAINING));
    TRY(cmill_kmeans(build, &self->sample.own, &self->centroids));
    const size_t size = build->recipe.centroids * build->width * sizeof(float);
    const cmill_plaid_centroids ours = {.struct_size = sizeof ours,
                                        .count = build->recipe.centroids,
                                        .width = build->width,
                                        .rows = malloc(size)};
    if (!ours.rows) return FAIL_MEMORY(error, "the centroids");
    memcpy(ours.rows, self->centroids.data, size);
    cmill_sized_write(centroids, &ours, sizeof ours);
    return CMILL_OK;
}

cmill_status cmill_plaid_kmeans(cmill_context *context, const cmill_plaid_tokens *tokens,
                                const cmill_plaid_recipe *recipe, cmill_plaid_centroids *centroids,
                                cmill_run *run, cmill_error *error) {
    if (cmill_sized_check(centroids, "centroids", NULL) == CMILL_OK)
        cmill_sized_write(centroids, &(cmill_plaid_centroids){0}, sizeof *centroids);
    single_step self = {0};
    TRY(cmill_call_begin(&self.call, context, run, error));
    return end_step(&self, train(&self, tokens, recipe, centroids));
}

static cmill_status open_tokens(single_step *self, const cmill_plaid_codebook *codebook,
                                const cmill_plaid_tokens *tokens) {
    TRY(cmill_tokens_open(&self->call, &self->tokens, tokens));
    return cmill_assign_check_width(&self->tokens.rows, codebook->width, "the codebook",
                                    self->call.error);
}

/* The codebook is the caller's, so it counts against the budget as in any assignment. */
static cmill_status open_build_context(single_step *self, const cmill_plaid_codebook *codebook,
                                       const cmill_plaid_recipe *recipe) {
    TRY(cmill_build_open(&self->build, &self->call, &self->tokens, recipe));
    self->build.recipe.centroids = codebook->count;
    return cmill_build_plan(&self->build, codebook->budgeted);
}

static cmill_status calibrate(single_step *self, const cmill_plaid_codebook *codebook,
                              const cmill_plaid_tokens *tokens, const cmill_plaid_recipe *recipe,
                              cmill_plaid_buckets *buckets) {
    cmill_error *error = self->call.error;
    REQUIRE_POINTER(codebook, error);
    TRY(cmill_sized_check(buckets, "buckets", error));
    for (size_t code = 0; code < codebook->count; code++)
        if (!isfinite(codebook->norms[code]))
            return FAIL_INPUT(error, "centroid %zu is not finite; mend or remove it", code);
    TRY(open_tokens(self, codebook, tokens));
    TRY(open_build_context(self, codebook, recipe));
    TRY(cmill_packing_check(self->build.recipe.nbits, codebook->width, error));
    TRY(draw_sample(self, DRAW_CALIBRATION));
    TRY(cmill_calibrate(&self->build, codebook, &self->sample.own, &self->tables));
    cmill_sized_write(buckets, &self->tables.buckets, sizeof self->tables.buckets);
    return CMILL_OK;
}

cmill_status cmill_plaid_calibrate(const cmill_plaid_codebook *codebook,
                                   const cmill_plaid_tokens *tokens,
                                   const cmill_plaid_recipe *recipe, cmill_plaid_buckets *buckets,
                                   cmill_run *run, cmill_error *error) {
    single_step self = {0};
    TRY(cmill_call_begin(&self.call, codebook ? codebook->context : NULL, run, error));
    return end_step(&self, calibrate(&self, codebook, tokens, recipe, buckets));
}

static cmill_status read_buckets(cmill_plaid_buckets *ours, const cmill_plaid_buckets *buckets,
                                 const cmill_plaid_codebook *codebook, cmill_error *error) {
    REQUIRE_POINTER(codebook, error);
    TRY(SIZED_READ(ours, buckets, error));
    TRY(cmill_packing_check(ours->nbits, codebook->width, error));
    for (size_t i = 0; i + 1 < 1U << ours->nbits; i++)
        if (!(ours->cutoffs[i] >= (i ? ours->cutoffs[i - 1] : -INFINITY)))
            return FAIL_INPUT(error, "cutoff %zu is out of order; give them ascending", i);
    for (size_t i = 0; i < 1U << ours->nbits; i++)
        if (!isfinite(ours->weights[i])) return FAIL_INPUT(error, "weight %zu is not finite", i);
    return CMILL_OK;
}

typedef struct {
    int64_t *codes;
    uint8_t *packed;
    size_t row_size;
} encoded_arrays;

static cmill_status write_arrays(const void *state, uint64_t first, size_t count,
                                 const int64_t *codes, const uint8_t *packed, cmill_error *error) {
    (void)error;
    const encoded_arrays *arrays = state;
    memcpy(arrays->codes + first, codes, count * sizeof *codes);
    memcpy(arrays->packed + first * arrays->row_size, packed, count * arrays->row_size);
    return CMILL_OK;
}

static cmill_status encode(single_step *self, const cmill_plaid_codebook *codebook,
                           const cmill_plaid_buckets *buckets, const cmill_plaid_tokens *tokens,
                           const cmill_plaid_recipe *recipe, int64_t *codes, uint8_t *packed,
                           uint64_t count) {
    cmill_error *error = self->call.error;
    cmill_plaid_buckets ours;
    TRY(read_buckets(&ours, buckets, codebook, error));
    TRY(open_tokens(self, codebook, tokens));
    const row_source *stored = &self->tokens.stored;
    if (stored->rows != count)
        return FAIL_INPUT(error, "count is %" PRIu64 ", but there are %" PRIu64 " tokens", count,
                          stored->rows);
    if (count == 0) return CMILL_OK;
    REQUIRE_POINTER(codes, error);
    REQUIRE_POINTER(packed, error);
    const encoded_arrays arrays = {codes, packed, packed_size(codebook->width, ours.nbits)};
    TRY(cmill_row_source_check_no_overlap(stored, codes, stored->rows * sizeof *codes, error));
    TRY(cmill_row_source_check_no_overlap(stored, packed, stored->rows * arrays.row_size, error));
    TRY(open_build_context(self, codebook, recipe));
    assignment_work work = {0};
    cmill_encode_add_work(&self->build, &work);
    TRY(cmill_build_select_devices(&self->build, work));
    TRY(cmill_validate_rows(
        &self->call, (validation_plan){.tokens = &self->tokens, .held = self->build.memory.held}));
    return cmill_encode(&self->build, codebook, &ours, (encoding_sink){write_arrays, &arrays},
                        NULL);
}

cmill_status cmill_plaid_encode(const cmill_plaid_codebook *codebook,
                                const cmill_plaid_buckets *buckets,
                                const cmill_plaid_tokens *tokens, int64_t *codes, uint8_t *packed,
                                uint64_t count, cmill_run *run, cmill_error *error) {
    single_step self = {0};
    TRY(cmill_call_begin(&self.call, codebook ? codebook->context : NULL, run, error));
    return end_step(&self, encode(&self, codebook, buckets, tokens, NULL, codes, packed, count));
}

cmill_status cmill_plaid_encode_fast(const cmill_plaid_codebook *codebook,
                                     const cmill_plaid_buckets *buckets,
                                     const cmill_plaid_tokens *tokens, int64_t *codes,
                                     uint8_t *packed, uint64_t count, cmill_run *run,
                                     cmill_error *error) {
    const cmill_plaid_recipe recipe = {.struct_size = sizeof recipe, .fast_codes = true};
    single_step self = {0};
    TRY(cmill_call_begin(&self.call, codebook ? codebook->context : NULL, run, error));
    return end_step(&self, encode(&self, codebook, buckets, tokens, &recipe, codes, packed, count));
}

typedef struct {
    const cmill_plaid_codebook *codebook;
    const int64_t *codes;
    const uint8_t *packed;
    float *vectors;
    unpacker table;
} decoding;

static cmill_status decode_lease(const void *state, work_lease *lease) {
    const decoding *self = state;
    const size_t width = self->codebook->width;
    for (uint64_t row = lease->first; row < lease->first + lease->count; row++)
        cmill_decode_row(&self->table, centroid_of(self->codebook, (size_t)self->codes[row]),
                         self->packed + packed_size(row * width, self->table.nbits), width,
                         self->vectors + row * width);
    return CMILL_OK;
}

static cmill_status decode(api_call *call, decoding *self, const cmill_plaid_buckets *buckets,
                           uint64_t count) {
    enum { ELEMENTS_PER_GRAIN = 65536 };
    cmill_plaid_buckets ours;
    TRY(read_buckets(&ours, buckets, self->codebook, call->error));
    if (count > 0 && !(self->codes && self->packed && self->vectors))
        return FAIL_INPUT(call->error, "codes, packed and vectors must not be NULL");
    for (uint64_t row = 0; row < count; row++)
        if ((uint64_t)self->codes[row] >= self->codebook->count)
            return FAIL_ROW(call->error, row,
                            "code %" PRIu64 " is %" PRId64 ", but there are %zu centroids", row,
                            self->codes[row], self->codebook->count);
    cmill_unpacker_fill(&self->table, ours.nbits, ours.weights);
    return cmill_stage_run(
        call, &(work_stage){.name = "decoding",
                            .unit = "vectors",
                            .job_count = 1,
                            .length = count,
                            .grain = divide_up(ELEMENTS_PER_GRAIN, self->codebook->width),
                            .state = self,
                            .work = decode_lease});
}

cmill_status cmill_plaid_decode(const cmill_plaid_codebook *codebook,
                                const cmill_plaid_buckets *buckets, const int64_t *codes,
                                const uint8_t *packed, uint64_t count, float *vectors,
                                cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, codebook ? codebook->context : NULL, run, error));
    decoding self = {.codebook = codebook, .codes = codes, .packed = packed, .vectors = vectors};
    return cmill_call_end(&call, decode(&call, &self, buckets, count));
}
