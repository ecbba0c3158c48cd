/* Implements cmill_integrate_short, which integrates one short line with none of the setting up
 * that threads, progress and messages need. It sums with the same code as cmill_integrate. */
#include "base/element.h"
#include "integrate/line_set.h"

#include <stdlib.h>

static bool has_findings(const findings *found) {
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (found->first[kind] != NO_POSITION) return true;
    return false;
}

static double sum_by_blocks(const integral_plan *plan, const line_piece *piece) {
    const sample_layout layout = {.kernel = plan->kernel,
                                  .rule = plan->rule,
                                  .type = piece->y.type,
                                  .stride = piece->y.row_stride,
                                  .count = piece->rows};
    weighted_sum total;
    _Alignas(CACHE_LINE) double staging[BLOCK_SAMPLES];
    cmill_weighted_sum_clear(&total);
    cmill_weighted_sum_add(&total, &layout, piece->y.data, 0, layout.count, staging);
    const double value = cmill_weighted_sum_value(&total, &layout, plan->dx, NULL);
    return isfinite(value) && total.first_nonfinite == NO_POSITION ? value : NAN;
}

static double sum_line(const integral_plan *plan, const line_piece *piece) {
    line_set set;
    carver needs = {0};
    cmill_line_set_carve(&set, plan, 1, &needs);
    /* aligned_alloc takes longer than the whole sum, so the block is aligned here. */
    uint8_t *memory = malloc(needs.size + CACHE_LINE);
    if (!memory) return NAN;
    cmill_line_set_carve(&set, plan, 1, &(carver){memory + (-(uintptr_t)memory % CACHE_LINE), 0});
    cmill_line_set_feed(&set, piece);
    line_piece end = *piece;
    end.y.data = end.x.data = NULL;
    end = part_of_piece(&end, piece->rows, 0, 0, 1);
    cmill_line_set_finish(&set, &end, (line_results){.step = 1});
    free(memory);
    return has_findings(&set.found) || set.found.has_nonfinite_value ? NAN : set.found.last_value;
}

static sample_view view_of(const void *data, cmill_type type) {
    return (sample_view){
        .data = data, .type = data ? type : 0, .row_stride = (int64_t)cmill_element_size(type)};
}

/* NOLINTBEGIN(readability-non-const-parameter): `running` is written through the piece. */
double cmill_integrate_short(cmill_context *context, const cmill_short_job *job, const void *y,
                             const void *x, double *running) {
    if (!context || !job || job->struct_size != sizeof *job || !y || context->budget < MIB ||
        job->count > CMILL_MAX_SHORT_LINE || !cmill_element_size(job->y_type) ||
        (x && !cmill_element_size(job->x_type)))
        return NAN;
    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    const cmill_integral_job whole = {.rule = job->rule, .dx = job->dx};
    const line_piece piece = {.lines = 1,
                              .rows = job->count,
                              .y = view_of(y, job->y_type),
                              .x = view_of(x, job->x_type),
                              .row_step = 1,
                              .line_step = 1,
                              .running = running,
                              .running_row_step = 1};
    integral_plan plan;
    double value = NAN;
    if (cmill_plan_make(&plan, context, &whole, x != NULL, running != NULL, 1, job->count, NULL) ==
        CMILL_OK) {
        plan.needs_coarse = plan.compares = false;
        value = plan.by_blocks ? sum_by_blocks(&plan, &piece) : sum_line(&plan, &piece);
    }
    cmill_float_mode_restore(&callers_mode);
    return value;
}
/* NOLINTEND(readability-non-const-parameter) */
