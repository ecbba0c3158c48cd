/* Implements cmill_integrator, which integrates samples that the caller pushes a piece at a
 * time. */
#include "base/sized.h"
#include "call/call.h"
#include "integrate/checked_array.h"
#include "integrate/gaps.h"
#include "integrate/line_set.h"

#include <inttypes.h>
#include <stdlib.h>

struct cmill_integrator {
    cmill_context *context;
    integral_plan plan;
    uint64_t lines, rows;
    cmill_type x_type;
    line_set set;
    gap_finder gaps;
    pages memory;
};

static cmill_status start(cmill_integrator *self, const cmill_integral_job *job, bool running,
                          cmill_error *error) {
    cmill_integral_job wanted;
    TRY(SIZED_READ(&wanted, job, error));
    if (wanted.axis != 0) return FAIL_INPUT(error, "an integrator's axis must be 0");
    if (self->lines == 0 || self->lines >> 40)
        return FAIL_INPUT(error, "an integrator takes from 1 to 2^40 - 1 lines");
    TRY(cmill_plan_make(&self->plan, self->context, &wanted, wanted.dx == 0, running, self->lines,
                        UNKNOWN_COUNT, error));
    if (running && self->plan.by_intervals)
        return FAIL_INPUT(error, "an integrator gives running integrals only by the rules simpson "
                                 "and trapezoid, with no gaps, limits or baseline");
    carver needs = {0};
    cmill_line_set_carve(&self->set, &self->plan, self->lines, &needs);
    TRY(cmill_require_budget(self->context, needs.size, error));
    TRY(cmill_pages_reserve(&self->memory, needs.size, "the integrals", error));
    cmill_line_set_carve(&self->set, &self->plan, self->lines, &(carver){self->memory.data, 0});
    return CMILL_OK;
}

cmill_status cmill_integrator_create(cmill_context *context, const cmill_integral_job *job,
                                     uint64_t lines, bool running, cmill_integrator **integrator,
                                     cmill_error *error) {
    REQUIRE_POINTER(integrator, error);
    *integrator = NULL;
    REQUIRE_POINTER(context, error);
    cmill_integrator *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(error, "an integrator");
    self->context = context;
    self->lines = lines;
    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    const cmill_status status = start(self, job, running, error);
    cmill_float_mode_restore(&callers_mode);
    if (status == CMILL_OK)
        *integrator = self;
    else
        cmill_integrator_destroy(self);
    return status;
}

void cmill_integrator_destroy(cmill_integrator *integrator) {
    if (integrator) cmill_pages_release(&integrator->memory);
    free(integrator);
}

static position_text describe_position(const void *state, finding_kind kind, uint64_t position) {
    (void)kind;
    const cmill_integrator *self = state;
    return cmill_describe_array_position("", (uint64_t[]){UNKNOWN_COUNT, self->lines},
                                         self->lines > 1 ? 2 : 1, false, position);
}

static cmill_status check_findings(const cmill_integrator *self, cmill_error *error) {
    return cmill_findings_check(&self->set.found, &self->plan,
                                (position_namer){describe_position, self}, error);
}

/* Returns a piece with no rows that starts after all the rows pushed so far. */
static line_piece next_piece(const cmill_integrator *self) {
    return (line_piece){.lines = self->lines,
                        .first_row = self->rows,
                        .position = self->rows * self->lines,
                        .row_step = self->lines,
                        .line_step = 1,
                        .running_row_step = (int64_t)self->lines};
}

static sample_view view_of(const checked_array *array, size_t dimensions) {
    return (sample_view){.data = array->data,
                         .type = array->type,
                         .row_stride = array->strides[0],
                         .line_stride = dimensions == 2 ? array->strides[1] : 0};
}

static cmill_status push(cmill_integrator *integrator, const cmill_array *y, const cmill_array *x,
                         double *running, uint64_t *running_rows, cmill_error *error) {
    const integral_plan *plan = &integrator->plan;
    checked_array samples, x_values;
    TRY(cmill_array_check(&samples, y, "y", error));
    TRY(cmill_array_check_x(&x_values, x, &samples, 0, error));
    if (samples.dimensions > 2 ||
        (samples.dimensions == 2 ? samples.shape[1] : 1) != integrator->lines)
        return FAIL_INPUT(error, "y needs the shape (rows, %" PRIu64 ")", integrator->lines);
    if ((x != NULL) != (plan->dx == 0))
        return FAIL_INPUT(error, "x must be given if the job's dx is 0, and only then");
    if (integrator->rows > 0 && x_values.type != integrator->x_type)
        return FAIL_INPUT(error, "x must have the same type in every piece");
    if (plan->has_running ? !running || !running_rows : running != NULL)
        return FAIL_INPUT(error, "running and running_rows must be given if running integrals were "
                                 "asked for, and only then");

    line_piece piece = next_piece(integrator);
    const uint64_t finished = finished_rows(plan, piece.first_row);
    piece.rows = samples.shape[0];
    piece.y = view_of(&samples, samples.dimensions);
    piece.x = view_of(&x_values, samples.dimensions);
    if (running) piece.running = running + (piece.first_row - finished) * piece.lines;
    /* Feed a few rows at a time, so that lines that share cache lines are all read while those are
     * still cached. */
    const size_t rows = max_u64((1 << 16) / piece.lines, 16);
    for (size_t row = 0; row < piece.rows; row += rows) {
        const line_piece part = part_of_piece(&piece, row, rows, 0, piece.lines);
        cmill_line_set_feed(&integrator->set, &part);
        if (plan->warns_of_gap) cmill_gaps_feed(&integrator->gaps, plan, &part);
    }
    integrator->rows += piece.rows;
    integrator->x_type = x_values.type;
    if (running_rows)
        *running_rows = running ? finished_rows(plan, integrator->rows) - finished : 0;
    return check_findings(integrator, error);
}

cmill_status cmill_integrator_push(cmill_integrator *integrator, const cmill_array *y,
                                   const cmill_array *x, double *running, uint64_t *running_rows,
                                   cmill_error *error) {
    REQUIRE_POINTER(integrator, error);
    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    const cmill_status status = push(integrator, y, x, running, running_rows, error);
    cmill_float_mode_restore(&callers_mode);
    return status;
}

static cmill_status give_results(api_call *call, const cmill_integrator *integrator,
                                 const cmill_integral_buffers *buffers, cmill_integral *integral) {
    cmill_error *error = call->error;
    cmill_integral_buffers into = {0};
    if (buffers) TRY(SIZED_READ(&into, buffers, error));
    if (into.running)
        return FAIL_INPUT(error, "running integrals come from pushing, not from here");
    TRY(cmill_sized_check(integral, "integral", error));
    TRY(cmill_rule_check_count(integrator->plan.rule, integrator->rows, error));

    /* Work on a copy. A finding that is true only if the samples end here must not be kept, since
     * more may be pushed. */
    cmill_integrator ended = *integrator;
    const line_piece end = next_piece(&ended);
    for (uint64_t i = 0; into.omitted && i < ended.lines; i++) into.omitted[i] = 0;
    cmill_line_set_finish(&ended.set, &end,
                          (line_results){into.values, into.error_estimates, 1, into.omitted});
    TRY(check_findings(&ended, error));
    const cmill_integral outcome =
        cmill_findings_report(&ended.set.found, call, (position_namer){describe_position, &ended},
                              ended.lines, ended.rows);
    cmill_gaps_warn(&ended.gaps, &ended.plan, "", 0, call);
    cmill_sized_write(integral, &outcome, sizeof outcome);
    return CMILL_OK;
}

cmill_status cmill_integrator_result(cmill_integrator *integrator,
                                     const cmill_integral_buffers *buffers,
                                     cmill_integral *integral, cmill_error *error) {
    REQUIRE_POINTER(integrator, error);
    api_call call;
    TRY(cmill_call_begin(&call, integrator->context, NULL, error));
    return cmill_call_end(&call, give_results(&call, integrator, buffers, integral));
}
