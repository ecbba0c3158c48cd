/* Checks the length of every token vector, on all threads, and reports the first bad one. */
#include "index/validate.h"

#include "scheduler/scheduler.h"

#include <math.h>

/* How far from 1 the length of a document's token may be. */
#define UNIT_TOLERANCE 0.01
/* This limit on a query's token keeps every score far below the largest float32. */
#define MAX_QUERY_ROW_LENGTH 1e18

typedef struct {
    uint64_t bad_row, zero_row; /* the first of each kind, or NO_ROW */
    double bad_length;
} findings;

typedef struct {
    validation_plan plan;
    findings found;
} validation;

static bool is_allowed_length(const validation_plan *plan, double length) {
    if (plan->takes_any_length) return length <= MAX_QUERY_ROW_LENGTH;
    return fabs(length - 1) <= UNIT_TOLERANCE;
}

/* Notes the row in `found` if it is bad or all zeros. Returns false if the pass stops here. */
static bool check_row(const validation_plan *plan, findings *found, uint64_t row, double length) {
    if (is_allowed_length(plan, length)) return true;
    if (plan->tokens->normalizes && length == 0) {
        found->zero_row = min_u64(found->zero_row, row);
        return !plan->first_zero;
    }
    found->bad_row = row;
    found->bad_length = length;
    return false;
}

/* The lease's scratch holds its findings in the first cache line, and then the row buffers. */
static cmill_status validate_lease(const void *state, work_lease *lease) {
    const validation_plan *plan = &((const validation *)state)->plan;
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
        if (plan->visitor.visit)
            TRY(plan->visitor.visit(plan->visitor.state, &buffers, first, count, lease->error));
    }
    return CMILL_OK;
}

static cmill_status collect_findings(void *state, const work_lease *lease) {
    findings *all = &((validation *)state)->found;
    const findings *found = lease->scratch;
    all->zero_row = min_u64(all->zero_row, found->zero_row);
    if (found->bad_row < all->bad_row) {
        all->bad_row = found->bad_row;
        all->bad_length = found->bad_length;
    }
    return CMILL_OK;
}

/* Fails with a message that names the bad row by its place in the caller's input. */
static cmill_status refuse_row(const validation *self, cmill_error *error) {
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
                        length, MAX_QUERY_ROW_LENGTH);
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
    validation self = {plan, {NO_ROW, NO_ROW, 0}};
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, NULL, &plan.tokens->rows);
    TRY(cmill_stage_run(
        call, &(work_stage){.name = "checking vectors",
                            .unit = "vectors",
                            .job_count = 1,
                            .length = plan.tokens->own.rows.rows,
                            .grain = buffers.capacity,
                            .scratch_size = cmill_validation_scratch_size(&plan.tokens->rows),
                            .takes_any_scratch = true,
                            .shared_size = plan.held,
                            .state = &self,
                            .work = validate_lease,
                            .collect = collect_findings}));
    /* A pass that stopped at a row of zeros may have skipped rows after it. A bad row that it found
     * there need not be the first, so that row is left for the caller's next pass. */
    const uint64_t end = plan.first_zero ? self.found.zero_row : NO_ROW;
    if (self.found.bad_row < end) return refuse_row(&self, call->error);
    TRY(cmill_ranks_allreduce(call, &self.found.zero_row, 1, REDUCE_MIN));
    if (plan.first_zero)
        *plan.first_zero = self.found.zero_row;
    else if (self.found.zero_row != NO_ROW && !plan.ignores_zeros)
        warn_of_zeros(call, plan.tokens, self.found.zero_row);
    return CMILL_OK;
}
