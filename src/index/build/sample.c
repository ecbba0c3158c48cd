/* Decides how large the samples of a build are, and copies their rows as the tokens are read. */
#include "index/build/sample.h"

#include <math.h>
#include <string.h>

/* Classic k-means trains on as many tokens as ColBERT's sample of documents would hold, within
 * these limits. The result is never below the number of centroids. */
static uint64_t classic_training_rows(const build_context *build) {
    enum { MIN_ROWS_PER_CENTROID = 16, MAX_ROWS_PER_CENTROID = 256 };
    const uint64_t rows = build->tokens->rows.rows, centroids = build->recipe.centroids;
    const double documents = (double)build->tokens->document_count;
    const double share = documents > 0 ? fmin((1 + 16 * sqrt(120 * documents)) / documents, 1) : 1;
    const uint64_t wanted =
        max_u64((uint64_t)ceil(share * (double)rows), MIN_ROWS_PER_CENTROID * centroids);
    return min_u64(rows, min_u64(wanted, MAX_ROWS_PER_CENTROID * centroids));
}

static bool is_slow_to_read(const token_input *tokens) {
    return tokens->vector_files.has_scattered_rows || tokens->stored.matrix.gpu_memory != NULL;
}

/* The default k-means thins its sample as it reads. If the tokens are not many times what it needs,
 * the sample is therefore all of them, which usually saves making a copy. The size must not depend
 * on how the tokens are stored, since the index would then depend on that too. */
static uint64_t training_rows(const build_context *build) {
    enum { MAX_EXCESS = 4 };
    if (build->recipe.classic) return classic_training_rows(build);
    const uint64_t rows = build->tokens->rows.rows;
    const uint64_t needed = TRAINING_ROWS_PER_CENTROID * build->recipe.centroids;
    return rows < MAX_EXCESS * needed ? rows : needed;
}

/* Calibration takes a twentieth of the tokens, as ColBERT does. It takes more of a small corpus, so
 * that its tables are sound, and no more elements from wide rows than from rows of width 128. */
static uint64_t calibration_rows(const build_context *build) {
    /* The default recipe stops far sooner. On ColBERTv2 tokens, buckets from 4,096 and from 29,000
     * rows lost the same to within 0.1%, and each row here is assigned exactly. */
    enum { MAX_DEFAULT_ROWS = 8192 };
    enum { ROWS_PER_DRAW = 20, MIN_ROWS = 4096, MAX_ROWS = 50000, MAX_ELEMENTS = MAX_ROWS * 128 };
    const uint64_t rows = build->tokens->rows.rows;
    const uint64_t classic = min_u64(min_u64(rows, max_u64(rows / ROWS_PER_DRAW, MIN_ROWS)),
                                     min_u64(MAX_ROWS, MAX_ELEMENTS / build->width));
    return build->recipe.classic ? classic : min_u64(classic, MAX_DEFAULT_ROWS);
}

static cmill_status read_copy(const row_source *source, uint64_t first, size_t count, float *to,
                              void *staging, cmill_error *error) {
    (void)staging;
    const uint64_t row_size = source->columns * sizeof *to;
    return cmill_spill_read(source->state, to, count * row_size, first * row_size, error);
}

cmill_status cmill_sample_open(build_context *build, token_sample *sample, draw_purpose purpose) {
    const uint64_t count =
        purpose == DRAW_TRAINING ? training_rows(build) : calibration_rows(build);
    const row_share *own = &build->tokens->own;
    const draw_plan draws = {own->total, count, branch_seed(build->recipe.seed, purpose)};
    *sample = (token_sample){.draws = draws,
                             .is_copied = count < own->total || is_slow_to_read(build->tokens),
                             .own = *own,
                             .purpose = purpose};
    if (!sample->is_copied) return CMILL_OK;
    const uint64_t first = draws_before(&draws, own->first);
    const uint64_t rows = draws_before(&draws, own->first + own->rows.rows) - first;
    const row_source copied = {.name = own->rows.name,
                               .rows = rows,
                               .columns = build->width,
                               .read = read_copy,
                               .state = &sample->copy};
    sample->own = (row_share){copied, first, count};
    return cmill_build_open_spill(build, &sample->copy, rows * build->width * sizeof(float));
}

static cmill_status copy_draws(const token_sample *sample, const row_buffers *buffers,
                               uint64_t first, size_t count, cmill_error *error) {
    if (!sample->is_copied) return CMILL_OK;
    const size_t width = sample->own.rows.columns, row_size = width * sizeof(float);
    const uint64_t begin = draws_before(&sample->draws, first);
    const uint64_t end = draws_before(&sample->draws, first + count);
    for (uint64_t draw = begin; draw < end; draw++)
        memcpy(buffers->workspace + (draw - begin) * width,
               buffers->rows + (drawn_row(&sample->draws, draw) - first) * width, row_size);
    return cmill_spill_write(&sample->copy, buffers->workspace, (end - begin) * row_size,
                             (begin - sample->own.first) * row_size, error);
}

cmill_status cmill_samples_copy_draws(const void *set, const row_buffers *buffers, uint64_t first,
                                      size_t count, cmill_error *error) {
    const sample_set *self = set;
    for (size_t i = 0; i < self->count; i++)
        TRY(copy_draws(&self->samples[i], buffers, first, count, error));
    return CMILL_OK;
}
