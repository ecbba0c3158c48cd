/* Implements cmill_integrate, which integrates an array in memory. A few long, evenly spaced lines
 * are each shared among threads and GPUs (shared_lines.h). In every other case, each thread takes
 * whole bands of lines (walk.h). */
#include "base/sized.h"
#include "integrate/checked_array.h"
#include "integrate/gaps.h"
#include "integrate/shared_lines.h"
#include "integrate/walk.h"
#include "os/memory.h"

#include <stdlib.h>

typedef struct {
    checked_array y, x;
    integral_plan plan;
    array_walk walk;
    findings found;
} array_job;

static void lay_out_walk(array_job *self, size_t axis, const cmill_integral_buffers *buffers) {
    const checked_array *y = &self->y, *x = &self->x;
    array_walk *walk = &self->walk;
    walk->y = y->data;
    walk->y_type = y->type;
    walk->x = x->data;
    walk->x_type = x->type;
    walk->other_count = y->dimensions - 1;
    walk->first_position = 0;
    walk->running = buffers->running;
    walk->results = (line_results){buffers->values, buffers->error_estimates, 1, buffers->omitted};
    uint64_t step = 1, result_step = 1;
    for (size_t i = y->dimensions; i-- > 0;) {
        const walk_dimension dimension = {.extent = y->shape[i],
                                          .y_stride = y->strides[i],
                                          .x_stride = x->strides[i],
                                          .step = step,
                                          .result_step = result_step};
        if (i == axis) {
            walk->axis = dimension;
        } else {
            walk->others[i < axis ? i : i - 1] = dimension;
            result_step *= y->shape[i];
        }
        step *= y->shape[i];
    }
}

/* ---- A few lines, each shared among the devices ---- */

/* Returns whether no other dimension has a smaller stride than the axis of integration. */
static bool is_stored_by_line(const array_walk *walk) {
    for (size_t i = 0; i < walk->other_count; i++)
        if (walk->others[i].extent > 1 &&
            llabs(walk->others[i].y_stride) < llabs(walk->axis.y_stride))
            return false;
    return true;
}

static cmill_status share_lines(api_call *call, array_job *self, uint64_t line_count) {
    const array_walk *walk = &self->walk;
    shared_lines lines = {
        .plan = &self->plan,
        .layout = {.type = walk->y_type, .stride = walk->axis.y_stride, .count = walk->axis.extent},
        .line_count = line_count,
        .row_step = walk->axis.step,
        .memory = walk->y};
    for (size_t line = 0; line < line_count; line++)
        for (const walk_dimension *each = walk->others; each < walk->others + walk->other_count;
             each++) {
            const uint64_t index = line / each->result_step % each->extent;
            lines.offsets[line] += (int64_t)index * each->y_stride;
            lines.positions[line] += index * each->step;
        }
    return cmill_shared_lines_integrate(call, &lines, walk->results, &self->found);
}

/* ---- Bands of lines, each on one thread ---- */

/* Sets up a line set for one band at the start of `memory`, and returns the bytes that it takes. If
 * `memory` is NULL, it only measures. */
static uint64_t carve_set(const array_job *self, void *memory) {
    carver from = {memory, 0};
    line_set unplaced, *set = carve(&from, sizeof *set);
    cmill_line_set_carve(set ? set : &unplaced, &self->plan, self->walk.band_lines, &from);
    return from.size;
}

/* Progress goes straight to `call` if there is only one band, and otherwise through `lease`. */
typedef struct {
    api_call *call;
    work_lease *lease;
    uint64_t done; /* the samples done so far, when reporting to `call` */
} band_progress;

static cmill_status advance(void *state, uint64_t samples) {
    band_progress *progress = state;
    if (progress->call) {
        progress->done += samples;
        TRY(cmill_call_report(progress->call, progress->done));
    }
    return progress->lease ? cmill_lease_poll(progress->lease) : CMILL_OK;
}

static cmill_status walk_bands(const array_job *self, void *memory, uint64_t first, uint64_t count,
                               band_progress progress) {
    carve_set(self, memory);
    for (uint64_t band = first; band < first + count; band++)
        TRY(cmill_walk_band(&self->walk, memory, band, &(walk_reporter){advance, &progress}));
    return CMILL_OK;
}

static cmill_status walk_lease(const void *state, work_lease *lease) {
    return walk_bands(state, lease->scratch, lease->first, lease->count,
                      (band_progress){.lease = lease});
}

static cmill_status collect_findings(void *state, const work_lease *lease) {
    cmill_findings_merge(&((array_job *)state)->found, &((const line_set *)lease->scratch)->found);
    return CMILL_OK;
}

static uint64_t samples_in_band(const void *state, size_t job) {
    (void)job;
    const array_job *self = state;
    return self->y.count / self->walk.band_count;
}

static cmill_status walk_all(api_call *call, array_job *self) {
    cmill_walk_arrange(&self->walk);
    const work_stage stage = {.name = "integrating",
                              .unit = "samples",
                              .job_count = 1,
                              .length = self->walk.band_count,
                              .grain = 1,
                              .scratch_size = carve_set(self, NULL),
                              .takes_any_scratch = true,
                              .state = self,
                              .weight = samples_in_band,
                              .work = walk_lease,
                              .collect = collect_findings};
    if (stage.length > 1) return cmill_stage_run(call, &stage);

    /* A single band runs on this thread, because a stage would report no progress until the band
     * was done. */
    TRY(cmill_require_budget(call->context, stage.scratch_size, call->error));
    cmill_call_begin_stage(call, stage.name, stage.unit, self->y.count);
    TRY(cmill_call_report(call, 0));
    line_set *set = cmill_aligned_allocate(stage.scratch_size);
    if (!set) return FAIL_MEMORY(call->error, "working buffers");
    const cmill_status status = walk_bands(self, set, 0, 1, (band_progress){.call = call});
    self->found = set->found;
    cmill_aligned_free(set);
    call->run.devices = call->devices;
    return status;
}

static cmill_status stay_at_end(void *state, uint64_t samples) {
    (void)samples;
    api_call *call = state;
    return cmill_call_report(call, call->stage.total);
}

/* Sums the line that has the first negative weight again, by both rules, for the sake of the
 * warning. Doing so for every line in the first place would halve the speed. */
static cmill_status compare_rules(api_call *call, array_job *self, size_t axis) {
    array_walk *walk = &self->walk;
    uint64_t position = self->found.first[NEGATIVE_WEIGHT];
    for (size_t i = self->y.dimensions; i-- > 0; position /= self->y.shape[i]) {
        const int64_t index = i == axis ? 0 : (int64_t)(position % self->y.shape[i]);
        walk->y += index * self->y.strides[i];
        walk->x += index * self->x.strides[i];
    }
    walk->other_count = 0;
    walk->running = NULL;
    walk->results = (line_results){0};
    self->plan.compares = true;
    self->plan.has_running = false;
    cmill_walk_arrange(walk);
    line_set *set = cmill_aligned_allocate(carve_set(self, NULL));
    if (!set) return FAIL_MEMORY(call->error, "working buffers");
    carve_set(self, set);
    const cmill_status status = cmill_walk_band(walk, set, 0, &(walk_reporter){stay_at_end, call});
    self->found.comparison = set->found.comparison;
    cmill_aligned_free(set);
    return status;
}

/* ---- The call ---- */

static void warn_of_gap(api_call *call, const array_job *self, size_t axis) {
    const checked_array *x = &self->x;
    const line_piece first_line = {
        .lines = 1,
        .rows = self->y.shape[axis],
        .x = {.data = x->data, .type = x->type, .row_stride = x->strides[axis]}};
    gap_finder gaps = {0};
    cmill_gaps_feed(&gaps, &self->plan, &first_line);
    cmill_gaps_warn(&gaps, &self->plan, "", 0, call);
}

static position_text describe_position(const void *state, finding_kind kind, uint64_t position) {
    (void)kind;
    const checked_array *y = state;
    return cmill_describe_array_position("", y->shape, y->dimensions, false, position);
}

static cmill_status integrate(api_call *call, const cmill_integral_job *job, const cmill_array *y,
                              const cmill_array *x, const cmill_integral_buffers *buffers,
                              cmill_integral *integral) {
    cmill_error *error = call->error;
    cmill_integral_job wanted;
    cmill_integral_buffers into = {0};
    array_job self;
    size_t axis;
    TRY(SIZED_READ(&wanted, job, error));
    if (buffers) TRY(SIZED_READ(&into, buffers, error));
    TRY(cmill_sized_check(integral, "integral", error));
    TRY(cmill_array_check(&self.y, y, "y", error));
    TRY(cmill_plan_find_axis(wanted.axis, self.y.dimensions, &axis, error));
    TRY(cmill_array_check_x(&self.x, x, &self.y, axis, error));
    const uint64_t count = self.y.shape[axis], lines = count ? self.y.count / count : 0;
    TRY(cmill_plan_make(&self.plan, call->context, &wanted, x != NULL, into.running != NULL, lines,
                        count, error));
    const bool could_compare = self.plan.compares;
    self.plan.compares = false;
    for (uint64_t i = 0; into.omitted && i < lines; i++) into.omitted[i] = 0;
    self.found = cmill_findings_none();
    lay_out_walk(&self, axis, &into);
    if (lines > 0) {
        if (self.plan.by_blocks && is_stored_by_line(&self.walk))
            TRY(share_lines(call, &self, lines));
        else
            TRY(walk_all(call, &self));
    }
    call->run.done = self.y.count;
    const position_namer namer = {describe_position, &self.y};
    TRY(cmill_findings_check(&self.found, &self.plan, namer, error));
    if (could_compare && self.found.first[NEGATIVE_WEIGHT] != NO_POSITION)
        TRY(compare_rules(call, &self, axis));
    const cmill_integral outcome = cmill_findings_report(&self.found, call, namer, lines, count);
    if (self.plan.warns_of_gap && lines > 0) warn_of_gap(call, &self, axis);
    cmill_sized_write(integral, &outcome, sizeof outcome);
    return CMILL_OK;
}

cmill_status cmill_integrate(cmill_context *context, const cmill_integral_job *job,
                             const cmill_array *y, const cmill_array *x,
                             const cmill_integral_buffers *buffers, cmill_integral *integral,
                             cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, integrate(&call, job, y, x, buffers, integral));
}
