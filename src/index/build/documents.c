/* Validates a build's tokens. If that meets a row of zeros, a second pass marks the rows to keep,
 * and validation starts again on those alone. */
#include "index/build/documents.h"

#include <inttypes.h>

typedef struct {
    const row_source *rows;
    uint64_t first; /* the first row of this rank's share */
    const spill *bitmap;
} marking;

static bool is_all_zeros(const float *row, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (row[i] != 0) return false;
    return true;
}

/* Sets the bit of each row that is not all zeros, and writes the bitmap a word at a time. */
static cmill_status mark_lease(const void *state, work_lease *lease) {
    const marking *self = state;
    const size_t width = self->rows->columns;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, self->rows);
    const uint64_t start = self->first + lease->first, end = start + lease->count;
    uint64_t word = 0;
    for (uint64_t first = start; first < end; first += buffers.capacity) {
        const size_t count = min_u64(buffers.capacity, end - first);
        TRY(cmill_row_source_read(self->rows, first, count, buffers.rows, buffers.staging,
                                  lease->error));
        for (uint64_t row = first; row < first + count; row++) {
            if (!is_all_zeros(buffers.rows + (row - first) * width, width))
                word |= (uint64_t)1 << row % ROWS_PER_WORD;
            if ((row + 1) % ROWS_PER_WORD != 0 && row + 1 < end) continue;
            TRY(cmill_spill_write(self->bitmap, &word, sizeof word,
                                  row / ROWS_PER_WORD * sizeof word, lease->error));
            word = 0;
        }
    }
    return CMILL_OK;
}

static cmill_status mark_kept_rows(build_context *build, token_input *tokens) {
    kept_rows *kept = &tokens->kept;
    kept->all = &tokens->scaled;
    TRY(cmill_build_open_spill(build, &kept->bitmap, cmill_kept_rows_bitmap_size(kept->all)));
    const rank_share own = cmill_kept_rows_share(build->call, kept);
    marking self = {&tokens->stored, own.first, &kept->bitmap};
    row_buffers buffers;
    const uint64_t scratch_size = cmill_row_buffers_lay_out(&buffers, NULL, self.rows);
    TRY(cmill_stage_run(build->call,
                        &(work_stage){.name = "finding rows of zeros",
                                      .unit = "vectors",
                                      .job_count = 1,
                                      .length = own.count,
                                      /* No two threads share a word of the bitmap. */
                                      .grain = round_up(buffers.capacity, ROWS_PER_WORD),
                                      .scratch_size = scratch_size,
                                      .shared_size = build->memory.held,
                                      .state = &self,
                                      .work = mark_lease}));
    return cmill_kept_rows_count(build->call, kept);
}

static void warn_of_zeros(api_call *call, const token_input *tokens, uint64_t first_zero) {
    if (!is_root_rank(call)) return;
    const uint64_t count = tokens->stored.rows - tokens->rows.rows;
    cmill_error warning = cmill_name_stored_row(tokens, first_zero);
    cmill_error_format(&warning,
                       "%.600s is the first that is all zeros; %" PRIu64 " such %s taken for "
                       "padding and left out",
                       warning.message, count, count == 1 ? "row is" : "rows are");
    cmill_call_warn(call, warning.message);
}

cmill_status cmill_validate_documents(build_context *build, token_input *tokens,
                                      token_sample *samples, size_t sample_count) {
    api_call *call = build->call;
    uint64_t first_zero;
    const sample_set all_samples = {samples, sample_count};
    validation_plan plan = {.tokens = tokens,
                            .visitor = {cmill_samples_copy_draws, &all_samples},
                            .held = build->memory.held,
                            .first_zero = &first_zero};
    TRY(cmill_validate_rows(call, plan));
    if (first_zero == NO_ROW) return CMILL_OK;

    for (size_t i = 0; i < sample_count; i++) cmill_build_close_spill(build, &samples[i].copy);
    TRY(mark_kept_rows(build, tokens));
    cmill_tokens_use_kept_rows(call, tokens);
    if (tokens->rows.rows == 0)
        return FAIL_INPUT(call->error,
                          PATH_FORMAT " has only rows of zeros; give at least one token",
                          tokens->rows.name);
    cmill_build_count_centroids(build);
    for (size_t i = 0; i < sample_count; i++)
        TRY(cmill_sample_open(build, &samples[i], samples[i].purpose));

    uint64_t another_zero;
    plan.held = build->memory.held;
    plan.first_zero = &another_zero;
    TRY(cmill_validate_rows(call, plan));
    if (another_zero != NO_ROW) return FAIL_CHANGED(call->error, VECTORS_CHANGED);
    warn_of_zeros(call, tokens, first_zero);
    return CMILL_OK;
}
