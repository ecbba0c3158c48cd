/* Implements cmill_integrate_short, which integrates a few samples with none of the setting up
 * that threads, progress and messages need. It sums with the same code as cmill_integrate. */
#include "base/element.h"
#include "base/sized.h"
#include "integrate/walk.h"

#include <stdlib.h>

static bool has_findings(const findings *found) {
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (found->first[kind] != NO_POSITION) return true;
    return false;
}

/* Describes the job's samples as an array of three dimensions. */
static void lay_out(array_walk *walk, const cmill_short_job *job, bool has_x) {
    const uint64_t extents[] = {job->outer, job->count, job->inner};
    const uint64_t steps[] = {job->count * job->inner, job->inner, 1};
    walk_dimension *dimensions[] = {&walk->others[0], &walk->axis, &walk->others[1]};
    for (size_t i = 0; i < COUNT_OF(dimensions); i++) {
        const uint64_t x_step = !has_x ? 0 : job->x_count ? i == 1 : steps[i];
        *dimensions[i] =
            (walk_dimension){.extent = extents[i],
                             .y_stride = (int64_t)(steps[i] * cmill_element_size(job->y_type)),
                             .x_stride = (int64_t)(x_step * cmill_element_size(job->x_type)),
                             .step = steps[i],
                             .result_step = i == 0 ? job->inner : 1};
    }
    walk->other_count = 2;
    walk->y_type = job->y_type;
    walk->x_type = has_x ? job->x_type : 0;
    walk->first_position = 0;
    walk->results = (line_results){.values = job->values};
}

static double sum_by_blocks(const integral_plan *plan, const array_walk *walk) {
    const sample_layout layout = {.kernel = plan->kernel,
                                  .rule = plan->rule,
                                  .type = walk->y_type,
                                  .stride = walk->axis.y_stride,
                                  .count = walk->axis.extent};
    const walk_dimension *outer = &walk->others[0], *inner = &walk->others[1];
    weighted_sum total;
    _Alignas(CACHE_LINE) double staging[BLOCK_SAMPLES];
    double value = NAN;
    for (uint64_t line = 0; line < outer->extent * inner->extent; line++) {
        const char *samples = walk->y + (int64_t)(line / inner->extent) * outer->y_stride +
                              (int64_t)(line % inner->extent) * inner->y_stride;
        cmill_weighted_sum_clear(&total);
        cmill_weighted_sum_add(&total, &layout, samples, 0, layout.count, staging);
        value = cmill_weighted_sum_value(&total, &layout, plan->dx, NULL);
        if (!isfinite(value) || total.first_nonfinite != NO_POSITION) return NAN;
        if (walk->results.values) walk->results.values[line] = value;
    }
    return value;
}

static double sum_bands(const integral_plan *plan, array_walk *walk) {
    cmill_walk_arrange(walk);
    line_set set;
    carver needs = {0};
    cmill_line_set_carve(&set, plan, walk->band_lines, &needs);
    /* aligned_alloc takes longer than the whole sum, so the block is aligned here. */
    uint8_t *memory = malloc(needs.size + CACHE_LINE);
    if (!memory) return NAN;
    cmill_line_set_carve(&set, plan, walk->band_lines,
                         &(carver){memory + (-(uintptr_t)memory % CACHE_LINE), 0});
    for (uint64_t band = 0; band < walk->band_count; band++)
        cmill_walk_band(walk, &set, band, NULL);
    free(memory);
    return has_findings(&set.found) || set.found.has_nonfinite_value ? NAN : set.found.last_value;
}

static bool is_valid(const cmill_short_job *job, bool has_x) {
    return max_u64(job->count, max_u64(job->outer, job->inner)) <= CMILL_MAX_SHORT_LINE &&
           job->outer * job->count * job->inner <= CMILL_MAX_SHORT_LINE &&
           (job->x_count == 0 || job->x_count == job->count) && cmill_element_size(job->y_type) &&
           (!has_x || cmill_element_size(job->x_type));
}

double cmill_integrate_short(cmill_context *context, const cmill_short_job *job, const void *y,
                             const void *x, double *running) {
    cmill_short_job own;
    if (!context || !y || context->budget < MIB || SIZED_READ(&own, job, NULL) != CMILL_OK)
        return NAN;
    own.outer = max_u64(own.outer, 1);
    own.inner = max_u64(own.inner, 1);
    if (!is_valid(&own, x != NULL)) return NAN;
    array_walk walk;
    lay_out(&walk, &own, x != NULL);
    walk.y = y;
    walk.x = x;
    walk.running = running;

    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    const cmill_integral_job whole = {.rule = own.rule, .dx = own.dx};
    integral_plan plan;
    double value = NAN;
    if (cmill_plan_make(&plan, context, &whole, x != NULL, running != NULL, own.outer * own.inner,
                        own.count, NULL) == CMILL_OK) {
        plan.needs_coarse = plan.compares = false;
        value = plan.by_blocks ? sum_by_blocks(&plan, &walk) : sum_bands(&plan, &walk);
    }
    cmill_float_mode_restore(&callers_mode);
    return value;
}
