#include "index/calibrate.h"

#include "index/quantiles.h"

#include <math.h>
#include <stdlib.h>

/* A twentieth of the tokens, as in ColBERT, but enough of a small corpus for its tables to be
 * sound, and no more elements of wide rows than of the usual ones. */
enum { ROWS_PER_DRAWN = 20, LEAST_ROWS = 4096, MOST_ROWS = 50000, MOST_ELEMENTS = MOST_ROWS * 128 };

uint64_t cmill_calibration_rows(const workshop *shop) {
    const uint64_t rows = shop->tokens->rows.rows;
    return min_u64(min_u64(rows, max_u64(rows / ROWS_PER_DRAWN, LEAST_ROWS)),
                   min_u64(MOST_ROWS, MOST_ELEMENTS / shop->width));
}

typedef struct {
    size_t width;
    uint64_t rows;
    spill elements, lengths;
} residual_sample;

static cmill_status keep_residuals(const void *state, uint64_t first, size_t count,
                                   const int64_t *codes, const float *residuals,
                                   cmill_error *error) {
    (void)codes;
    const residual_sample *self = state;
    const uint64_t row_size = self->width * sizeof *residuals;
    return cmill_spill_write(&self->elements, residuals, count * row_size, first * row_size, error);
}

/* `row` and `sums`, which is zeros, are scratch. */
static cmill_status measure_rows(const residual_sample *self, float *row, double *sums,
                                 cmill_error *error) {
    const uint64_t row_size = self->width * sizeof *row;
    for (uint64_t at = 0; at < self->rows; at++) {
        TRY(cmill_spill_read(&self->elements, row, row_size, at * row_size, error));
        for (size_t i = 0; i < self->width; i++) sums[i] += fabsf(row[i]);
        const float length = (float)cmill_row_length(row, self->width);
        TRY(cmill_spill_write(&self->lengths, &length, sizeof length, at * sizeof length, error));
    }
    return CMILL_OK;
}

static cmill_status measure(const residual_sample *self, calibration *result, cmill_error *error) {
    float *means = result->mean_magnitudes = malloc(self->width * sizeof *means);
    double *sums = calloc(self->width, sizeof *sums);
    const cmill_status status =
        means && sums ? measure_rows(self, means, sums, error) : FAIL_MEMORY(error, "the buckets");
    for (size_t i = 0; i < self->width && status == CMILL_OK; i++)
        means[i] = (float)(sums[i] / (double)self->rows);
    free(sums);
    return status;
}

static cmill_status fill_tables(api_call *call, const residual_sample *self, calibration *result) {
    cmill_plaid_buckets *buckets = &result->buckets;
    const size_t count = (size_t)1 << buckets->nbits;
    float quantiles[MOST_QUANTILE_PARTS];
    TRY(cmill_find_quantiles(call, &self->elements, self->rows * self->width, 2 * count,
                             quantiles));
    for (size_t i = 0; i < count; i++) {
        buckets->weights[i] = quantiles[2 * i];
        if (i + 1 < count) buckets->cutoffs[i] = quantiles[2 * i + 1];
    }
    TRY(measure(self, result, call->error));
    TRY(cmill_find_quantiles(call, &self->lengths, self->rows, 4, quantiles));
    result->threshold = quantiles[2];
    return CMILL_OK;
}

static cmill_status gather_residuals(workshop *shop, const cmill_plaid_codebook *codebook,
                                     const row_source *sample, residual_sample *self) {
    TRY(cmill_workshop_spill(shop, &self->lengths, self->rows * sizeof(float)));
    TRY(cmill_workshop_spill(shop, &self->elements, self->rows * self->width * sizeof(float)));
    return cmill_workshop_assign(shop, codebook, sample,
                                 (assignment_sink){keep_residuals, self, .wants_residuals = true,
                                                   .stage = "sampling residuals"});
}

cmill_status cmill_calibrate(workshop *shop, const cmill_plaid_codebook *codebook,
                             const row_source *sample, calibration *result) {
    *result = (calibration){.buckets = {sizeof result->buckets, .nbits = shop->recipe.nbits}};
    residual_sample self = {.width = shop->width, .rows = sample->rows};
    cmill_status status = gather_residuals(shop, codebook, sample, &self);
    if (status == CMILL_OK) status = fill_tables(shop->call, &self, result);
    cmill_workshop_unspill(shop, &self.elements);
    cmill_workshop_unspill(shop, &self.lengths);
    return status;
}
