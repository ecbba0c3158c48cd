/* Takes a batch of tokens through sampling, training and encoding, a block at a time. */
#include "collection/encoding/encoder.h"

#include "collection/encoding/buckets.h"
#include "collection/encoding/growth.h"
#include "index/build/build_context.h"
#include "index/store/kernel.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* The settled centroids are the first multiple of this many. A row is compared with only those
     * around it, and with all of the rest, so that an add costs little more in a large collection
     * than in a small one. The settled ones are prepared again each time that they grow. */
    SETTLED_STEP = 1024,
    /* A batch of up to this many rows is its own sample. */
    MIN_SAMPLE_ROWS = 65536,
    /* The buckets are chosen on about this many elements. */
    RESIDUAL_ELEMENTS = 1 << 17,
};

/* This is the effort of a build with fast codes. */
static const pruning_effort SETTLED_EFFORT = {.lists_per_centroid = 9, .rounds = 4};

static size_t width_of(const batch_encoder *self) {
    return self->rows->columns;
}

static const row_source *sample_of(const batch_encoder *self) {
    return &self->sample.own.rows;
}

static bool samples_all(const batch_encoder *self) {
    return sample_of(self)->rows == self->rows->rows;
}

static size_t residual_rows(const batch_encoder *self) {
    return min_u64(sample_of(self)->rows, divide_up(RESIDUAL_ELEMENTS, width_of(self)));
}

/* ---- The old centroids ---- */

static cmill_status prepare_old_centroids(batch_encoder *self) {
    const size_t width = width_of(self), all = self->codebook->centroid_count;
    const size_t count = all / SETTLED_STEP * SETTLED_STEP;
    const float *centroids = self->codebook->centroids;
    centroid_set *settled = self->settled;
    const bool is_current =
        count > 0 && settled->count == count && settled->width == width &&
        memcmp(settled->rows.data, (const void *)centroids, count * width * sizeof(float)) == 0;
    if (!is_current) {
        cmill_centroid_set_close(settled);
        const cmill_status status =
            cmill_centroid_set_open(self->call, settled, centroids, count, width, &SETTLED_EFFORT);
        if (status != CMILL_OK) cmill_centroid_set_close(settled);
        TRY(status);
    }
    return cmill_centroid_set_open(self->call, &self->recent, centroids + count * width,
                                   all - count, width, NULL);
}

/* This makes two passes of the call's series. */
static cmill_status meet_old_centroids(batch_encoder *self) {
    TRY(cmill_block_improve(self->call, &self->block, self->settled, 0));
    return cmill_block_improve(self->call, &self->block, &self->recent, self->settled->count);
}

static cmill_status score_sample(batch_encoder *self) {
    row_block *block = &self->block;
    const uint64_t rows = sample_of(self)->rows;
    self->old_codes = calloc(rows, sizeof *self->old_codes);
    self->old_scores = calloc(rows, sizeof *self->old_scores);
    if (!self->old_codes || !self->old_scores) return FAIL_MEMORY(self->call->error, "the sample");
    for (uint64_t first = 0; first < rows; first += block->count) {
        TRY(cmill_block_read(block, sample_of(self), first, self->call->error));
        TRY(meet_old_centroids(self));
        memcpy(self->old_codes + first, block->codes, block->count * sizeof *block->codes);
        memcpy(self->old_scores + first, block->scores, block->count * sizeof *block->scores);
    }
    return CMILL_OK;
}

/* ---- Residuals ---- */

/* Gives the block's rows, which have met the old centroids, their final codes. It then turns the
 * rows into their residuals. */
static cmill_status find_residuals(batch_encoder *self) {
    row_block *block = &self->block;
    const size_t width = block->width, old_count = self->codebook->centroid_count;
    TRY(cmill_block_improve(self->call, block, &self->added, old_count));
    for (size_t row = 0; row < block->count; row++) {
        /* Every row was finite when it was checked. */
        if (block->scores[row] == NO_SCORE || !isfinite(block->scores[row]))
            return FAIL_CHANGED(self->call->error, VECTORS_CHANGED);
        const size_t code = block->codes[row];
        const float *centroid = code < old_count ? self->codebook->centroids + code * width
                                                 : self->centroids + (code - old_count) * width;
        float *restrict elements = block->rows + row * width;
        for (size_t i = 0; i < width; i++) elements[i] -= centroid[i];
    }
    return CMILL_OK;
}

static cmill_status choose_buckets(batch_encoder *self, uint64_t seed) {
    cmill_error *error = self->call->error;
    row_block *block = &self->block;
    const size_t width = block->width;
    const draw_plan draws = {sample_of(self)->rows, residual_rows(self), seed};
    TRY(cmill_pages_reserve(&self->residuals.memory, draws.count * width * sizeof(float),
                            "a sample of residuals", error));
    for (size_t first = 0; first < draws.count; first += block->count) {
        block->count = min_u64(block->capacity, draws.count - first);
        for (size_t i = 0; i < block->count; i++) {
            const uint64_t row = drawn_row(&draws, first + i);
            TRY(cmill_row_source_read(sample_of(self), row, 1, block->rows + i * width,
                                      block->staging, error));
            block->codes[i] = self->old_codes[row];
            block->scores[i] = self->old_scores[row];
        }
        TRY(find_residuals(self));
        TRY(cmill_spill_write(&self->residuals, block->rows, block->count * width * sizeof(float),
                              first * width * sizeof(float), error));
    }
    return cmill_choose_buckets(self->call, self->codebook, &self->residuals, draws.count * width,
                                &self->buckets, &self->bucket_set);
}

/* ---- The whole batch ---- */

static cmill_status plan_work(batch_encoder *self, size_t limit) {
    const uint64_t rows = self->rows->rows;
    const uint64_t passes = sample_of(self)->rows * (2 + GROWTH_ROUNDS) + residual_rows(self) +
                            rows * (samples_all(self) ? 1 : 3);
    cmill_series_set_total(self->call, passes);
    /* The blocks are in the host's memory, wherever the rows came from. */
    const row_source shape = {.rows = rows, .columns = width_of(self)};
    return cmill_assign_select_devices(
        self->call, &shape,
        limit + cmill_pruned_comparisons(self->codebook->centroid_count, SETTLED_EFFORT));
}

cmill_status cmill_encoder_train(batch_encoder *encoder) {
    api_call *call = encoder->call;
    const size_t width = width_of(encoder), old_count = encoder->codebook->centroid_count;
    const size_t limit = cmill_growth_limit(encoder->rows->rows, encoder->old_tokens, old_count);
    const uint64_t seed = branch_seed(old_count, encoder->old_tokens);
    encoder->all = (row_share){*encoder->rows, 0, encoder->rows->rows};
    cmill_thinned_rows_init(&encoder->sample, &encoder->all,
                            max_u64(TRAINING_ROWS_PER_CENTROID * limit, MIN_SAMPLE_ROWS),
                            max_u64(2 * limit, SETTLED_STEP), branch_seed(seed, DRAW_THINNING));
    TRY(plan_work(encoder, limit));
    TRY(cmill_block_open(call, &encoder->block, encoder->rows));
    TRY(prepare_old_centroids(encoder));
    TRY(score_sample(encoder));
    encoder->centroids = calloc(limit + 1, width * sizeof(float));
    if (!encoder->centroids) return FAIL_MEMORY(call->error, "the centroids");
    const growth_job job = {sample_of(encoder), encoder->old_scores, &encoder->block, limit,
                            branch_seed(seed, DRAW_FIRST_CENTROIDS)};
    TRY(cmill_grow_centroids(call, job, encoder->centroids, &encoder->centroid_count));
    TRY(cmill_centroid_set_open(call, &encoder->added, encoder->centroids, encoder->centroid_count,
                                width, NULL));
    return choose_buckets(encoder, branch_seed(seed, DRAW_CALIBRATION));
}

cmill_status cmill_encoder_run(batch_encoder *encoder, token_taker *take, void *state) {
    const pack_kernel *kernel = pick_kernel(cmill_pack_builds, encoder->call->context->features);
    row_block *block = &encoder->block;
    encoder->packed = calloc(block->capacity, packed_size(block->width, encoder->buckets.nbits));
    if (!encoder->packed) return FAIL_MEMORY(encoder->call->error, "a block of residuals");
    for (uint64_t first = 0; first < encoder->rows->rows; first += block->count) {
        TRY(cmill_block_read(block, encoder->rows, first, encoder->call->error));
        if (samples_all(encoder)) {
            memcpy(block->codes, encoder->old_codes + first, block->count * sizeof *block->codes);
            memcpy(block->scores, encoder->old_scores + first,
                   block->count * sizeof *block->scores);
        } else {
            TRY(meet_old_centroids(encoder));
        }
        TRY(find_residuals(encoder));
        kernel->pack(&encoder->buckets, block->rows, block->count * block->width, encoder->packed);
        TRY(take(state, block->codes, encoder->packed, block->count));
    }
    return CMILL_OK;
}

void cmill_encoder_close(batch_encoder *encoder) {
    cmill_centroid_set_close(&encoder->recent);
    cmill_centroid_set_close(&encoder->added);
    cmill_pages_release(&encoder->block.memory);
    cmill_spill_close(&encoder->residuals);
    free(encoder->centroids);
    free(encoder->old_codes);
    free(encoder->old_scores);
    free(encoder->packed);
}
