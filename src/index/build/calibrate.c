/* Gathers the residuals of a sample, and derives the buckets and the other tables from them. */
#include "index/build/calibrate.h"

#include "index/build/lloyd_max.h"
#include "index/build/quantiles.h"

#include <math.h>
#include <stdlib.h>

/* Magnitudes are summed as integers, so that their order does not matter. The elements of a
 * residual between vectors of unit length are far below the limit. */
#define MAGNITUDE_UNIT 0x1p36
#define MAX_MAGNITUDE 0x1p10F

typedef struct {
    size_t width;
    uint64_t rows, total_rows; /* on this rank, and on all */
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

/* Adds each element's magnitude to `sums`, and stores each residual's length. `row` is scratch. */
static cmill_status measure_rows(const residual_sample *self, float *row, uint64_t *sums,
                                 cmill_error *error) {
    const uint64_t row_size = self->width * sizeof *row;
    for (uint64_t at = 0; at < self->rows; at++) {
        TRY(cmill_spill_read(&self->elements, row, row_size, at * row_size, error));
        for (size_t i = 0; i < self->width; i++)
            sums[i] += (uint64_t)((double)fminf(fabsf(row[i]), MAX_MAGNITUDE) * MAGNITUDE_UNIT);
        const float length = (float)cmill_row_length(row, self->width);
        TRY(cmill_spill_write(&self->lengths, &length, sizeof length, at * sizeof length, error));
    }
    return CMILL_OK;
}

static cmill_status measure(api_call *call, const residual_sample *self, residual_tables *result) {
    float *means = malloc(self->width * sizeof *means);
    result->mean_magnitudes = means;
    uint64_t *sums = calloc(self->width, sizeof *sums);
    cmill_status status = means && sums ? measure_rows(self, means, sums, call->error)
                                        : FAIL_MEMORY(call->error, "the buckets");
    if (status == CMILL_OK) status = cmill_ranks_allreduce(call, sums, self->width, REDUCE_SUM);
    if (status == CMILL_OK)
        for (size_t i = 0; i < self->width; i++)
            means[i] = (float)((double)sums[i] / MAGNITUDE_UNIT / (double)self->total_rows);
    free(sums);
    return status;
}

/* Makes buckets that hold equal shares of the elements. Each one's weight is its median. */
static cmill_status cut_at_quantiles(api_call *call, const residual_sample *self,
                                     cmill_plaid_buckets *buckets) {
    const size_t count = (size_t)1 << buckets->nbits;
    float quantiles[MAX_QUANTILE_PARTS];
    TRY(cmill_find_quantiles(call, &self->elements, self->rows * self->width,
                             self->total_rows * self->width, 2 * count, quantiles));
    for (size_t i = 0; i < count; i++) {
        buckets->weights[i] = quantiles[2 * i];
        if (i + 1 < count) buckets->cutoffs[i] = quantiles[2 * i + 1];
    }
    return CMILL_OK;
}

static cmill_status fill_tables(const build_context *build, const residual_sample *self,
                                residual_tables *result) {
    api_call *call = build->call;
    if (build->recipe.classic)
        TRY(cut_at_quantiles(call, self, &result->buckets));
    else
        TRY(cmill_fit_buckets(call, &self->elements, self->rows * self->width, &result->buckets));
    TRY(measure(call, self, result));
    float quartiles[3];
    TRY(cmill_find_quantiles(call, &self->lengths, self->rows, self->total_rows, 4, quartiles));
    result->threshold = quartiles[2];
    return CMILL_OK;
}

static cmill_status gather_residuals(build_context *build, const cmill_plaid_codebook *codebook,
                                     const row_source *sample, residual_sample *self) {
    TRY(cmill_build_open_spill(build, &self->lengths, self->rows * sizeof(float)));
    TRY(cmill_build_open_spill(build, &self->elements, self->rows * self->width * sizeof(float)));
    return cmill_build_assign(build, codebook, NULL, sample,
                              (assignment_sink){.write = keep_residuals,
                                                .state = self,
                                                .wants_residuals = true,
                                                .stage = "sampling residuals"});
}

cmill_status cmill_calibrate(build_context *build, const cmill_plaid_codebook *codebook,
                             const row_share *sample, residual_tables *result) {
    *result = (residual_tables){.buckets = {sizeof result->buckets, .nbits = build->recipe.nbits}};
    residual_sample self = {
        .width = build->width, .rows = sample->rows.rows, .total_rows = sample->total};
    cmill_status status = gather_residuals(build, codebook, &sample->rows, &self);
    if (status == CMILL_OK) status = fill_tables(build, &self, result);
    cmill_build_close_spill(build, &self.elements);
    cmill_build_close_spill(build, &self.lengths);
    return status;
}
