#include "index/validate.h"

#include "index/build/calibrate.h"
#include "index/build/kmeans.h"

#include <math.h>
#include <string.h>

#define UNIT_TOLERANCE 0.01
/* Keeps every score of a query far from float32's limit. */
#define LONGEST_QUERY_ROW 1e18

static cmill_status read_copy(const row_source *source, uint64_t first, size_t count, float *to,
                              void *staging, cmill_error *error) {
    (void)staging;
    const uint64_t row_size = source->columns * sizeof *to;
    return cmill_spill_read(source->state, to, count * row_size, first * row_size, error);
}

cmill_status cmill_sample_open(build_context *build_ctx, token_sample *sample,
                               draw_purpose purpose) {
    const uint64_t count = purpose == DRAW_TRAINING ? cmill_training_rows(build_ctx)
                                                    : cmill_calibration_rows(build_ctx);
    const row_share *own = &build_ctx->tokens->own;
    const draw_plan draws = {own->total, count, branch_seed(build_ctx->recipe.seed, purpose)};
    const bool is_slow_to_read = build_ctx->tokens->vector_files.has_scattered_rows ||
                                 build_ctx->tokens->stored.matrix.gpu_memory != NULL;
    *sample = (token_sample){draws, count < own->total || is_slow_to_read, .own = *own,
                             .purpose = purpose};
    if (!sample->is_copied) return CMILL_OK;
    const uint64_t first = draws_before(&draws, own->first);
    const uint64_t rows = draws_before(&draws, own->first + own->rows.rows) - first;
    sample->own = (row_share){
        {own->rows.name, rows, build_ctx->width, .read = read_copy, .state = &sample->copy},
        first,
        count};
    return cmill_build_spill(build_ctx, &sample->copy, rows * build_ctx->width * sizeof(float));
}

typedef struct {
    uint64_t bad_row, zero_row; /* the first of each */
    double bad_length;
} findings;

typedef struct {
    validation_plan plan;
    findings found;
} survey;

/* False if the survey ends at this row. */
static bool check_row(const validation_plan *plan, findings *found, uint64_t row, double length) {
    if (plan->takes_any_length ? length <= LONGEST_QUERY_ROW : fabs(length - 1) <= UNIT_TOLERANCE)
        return true;
    if (plan->tokens->normalizes && length == 0) {
        found->zero_row = min_u64(found->zero_row, row);
        return !plan->first_zero;
    }
    found->bad_row = row;
    found->bad_length = length;
    return false;
}

static cmill_status copy_draws(const token_sample *sample, const row_buffers *buffers,
                               uint64_t first, size_t count, cmill_error *error) {
    if (!sample->is_copied) return CMILL_OK;
    const size_t width = sample->own.rows.columns, row_size = width * sizeof(float);
    const uint64_t begin = draws_before(&sample->draws, first);
    const uint64_t end = draws_before(&sample->draws, first + count);
    for (uint64_t draw = begin; draw < end; draw++)
        memcpy(buffers->spare + (draw - begin) * width,
               buffers->rows + (drawn_row(&sample->draws, draw) - first) * width, row_size);
    return cmill_spill_write(&sample->copy, buffers->spare, (end - begin) * row_size,
                             (begin - sample->own.first) * row_size, error);
}

static cmill_status survey_lease(const void *state, work_lease *lease) {
    const validation_plan *plan = &((const survey *)state)->plan;
    const row_source *rows = &plan->tokens->rows;
    findings *found = lease->scratch;
    *found = (findings){NO_ROW, NO_ROW, 0};
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, (uint8_t *)lease->scratch + CACHE_LINE, rows);
    const uint64_t start = plan->tokens->own.first + lease->first, end = start + lease->count;
    for (uint64_t first = start; first < end; first += buffers.capacity) {
        const size_t count = min_u64(buffers.capacity, end - first);
        TRY(cmill_row_source_read(rows, first, count, buffers.rows, buffers.staging, lease->error));
        for (size_t i = 0; i < count; i++) {
            const double length = cmill_row_length(buffers.rows + i * rows->columns, rows->columns);
            lease->is_last = !check_row(plan, found, first + i, length);
            if (lease->is_last) return CMILL_OK;
        }
        for (size_t i = 0; i < plan->sample_count; i++)
            TRY(copy_draws(&plan->samples[i], &buffers, first, count, lease->error));
    }
    return CMILL_OK;
}

static cmill_status collect_findings(void *state, const work_lease *lease) {
    findings *all = &((survey *)state)->found;
    const findings *found = lease->scratch;
    all->zero_row = min_u64(all->zero_row, found->zero_row);
    if (found->bad_row < all->bad_row) {
        all->bad_row = found->bad_row;
        all->bad_length = found->bad_length;
    }
    return CMILL_OK;
}

static cmill_status refuse_row(const survey *self, cmill_error *error) {
    const token_input *tokens = self->plan.tokens;
    uint64_t row = self->found.bad_row;
    if (leaves_rows_out(tokens))
        TRY(cmill_kept_row_origin(&tokens->kept, &(bitmap_block){0}, row, &row, error));
    const cmill_error name = cmill_name_stored_row(tokens, row);
    const double length = self->found.bad_length;
    if (!isfinite(length))
        return FAIL_ROW(error, row, "%.600s is not finite in float32; mend or remove it",
                        name.message);
    if (self->plan.takes_any_length)
        return FAIL_ROW(error, row, "%.600s has length %.4g; scale it to below %g", name.message,
                        length, LONGEST_QUERY_ROW);
    return FAIL_ROW(error, row, "%.600s has length %.4g, not within 1%% of 1; %s", name.message,
                    length,
                    length == 0 ? "remove padding, or have --normalize leave it out"
                                : "scale the vectors, or have --normalize do it");
}

static void warn_of_zeros(api_call *call, const token_input *tokens, uint64_t first_zero) {
    if (!is_root_rank(call)) return;
    cmill_error warning = cmill_name_stored_row(tokens, first_zero);
    cmill_error_format(&warning,
                       "%.600s is the first that is all zeros; if it is padding, "
                       "remove it, since it will be decoded as a token",
                       warning.message);
    cmill_call_warn(call, warning.message);
}

uint64_t cmill_validation_scratch_size(const row_source *rows) {
    row_buffers unused;
    return CACHE_LINE + cmill_row_buffers_lay_out(&unused, NULL, rows);
}

cmill_status cmill_validate_rows(api_call *call, validation_plan plan) {
    survey self = {plan, {NO_ROW, NO_ROW, 0}};
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, NULL, &plan.tokens->rows);
    TRY(cmill_stage_run(
        call, &(work_stage){.name = "checking vectors",
                            .unit = "vectors",
                            .job_count = 1,
                            .length = plan.tokens->own.rows.rows,
                            .grain = buffers.capacity,
                            .scratch_size = cmill_validation_scratch_size(&plan.tokens->rows),
                            .shared_size = plan.held,
                            .state = &self,
                            .work = survey_lease,
                            .collect = collect_findings}));
    /* A survey that ended at a row of zeros may have missed bad rows before the one it found. */
    const uint64_t end = plan.first_zero ? self.found.zero_row : NO_ROW;
    if (self.found.bad_row < end) return refuse_row(&self, call->error);
    TRY(cmill_ranks_allreduce(call, &self.found.zero_row, 1, REDUCE_MIN));
    if (plan.first_zero)
        *plan.first_zero = self.found.zero_row;
    else if (self.found.zero_row != NO_ROW && !plan.ignores_zeros)
        warn_of_zeros(call, plan.tokens, self.found.zero_row);
    return CMILL_OK;
}
