/* Runs the scheduler's stage for a few evenly spaced lines, and sums their blocks on the CPU. */
#include "integrate/shared_lines.h"

#include "base/element.h"

#include <stdlib.h>

/* The most that is mapped from a file at once, which is whole blocks of any sample type. Mapping
 * only a window keeps the resident size constant. The lease is polled between windows, because a
 * cold disk is far slower than the page cache and could make a lease last very long. */
#define MAPPED_BYTES (128 * READ_BYTES)

/* The limit on all threads' scratch together, which keeps a call within the 64 MiB that it may use.
 * It costs no speed, since far fewer threads than it allows already saturate the memory bus. */
#define WORKING_BYTES (32 * MIB)

/* Adds up to `max_count` samples from `first` on, as many as one read or one mapping holds. `taken`
 * gets their number. */
static cmill_status add_piece(const shared_lines *self, const work_lease *lease, uint64_t first,
                              uint64_t max_count, uint64_t *taken) {
    integration_scratch *scratch = lease->scratch;
    const uint64_t size = cmill_element_size(self->layout.type);
    const int64_t offset = self->offsets[lease->job] + (int64_t)first * self->layout.stride;
    const void *samples = scratch->read;
    file_window window = {0};
    *taken = min_u64(max_count, MAPPED_BYTES / size);
    if (!self->file) {
        samples = self->memory + offset;
    } else if (self->map && !self->is_big_endian && *taken * size > READ_BYTES &&
               cmill_input_map(self->file, &window, *taken * size, (uint64_t)offset)) {
        samples = window.data;
    } else {
        *taken = min_u64(max_count, READ_BYTES / size);
        TRY(read_from_file(self, lease->job, first, *taken, scratch->read, lease->error));
    }
    cmill_weighted_sum_add(&scratch->total, &self->layout, samples, first, *taken,
                           scratch->staging);
    cmill_input_unmap(&window);
    return CMILL_OK;
}

static cmill_status sum_lease(const void *state, work_lease *lease) {
    cmill_weighted_sum_clear(&((integration_scratch *)lease->scratch)->total);
    for (uint64_t done = 0, taken = 0; done < lease->count; done += taken) {
        if (done > 0) TRY(cmill_lease_poll(lease));
        TRY(add_piece(state, lease, lease->first + done, lease->count - done, &taken));
    }
    return CMILL_OK;
}

static cmill_status collect_lease(void *state, const work_lease *lease) {
    cmill_weighted_sum_merge(&((shared_lines *)state)->totals[lease->job],
                             &((const integration_scratch *)lease->scratch)->total);
    return CMILL_OK;
}

/* Stores each line's integral. A GPU applies the weights itself, which leaves no error estimate. */
static void store_results(const shared_lines *lines, bool used_gpu, line_results results,
                          findings *found) {
    for (size_t i = 0; i < lines->line_count; i++) {
        const weighted_sum *total = &lines->totals[i];
        double estimate;
        const double value =
            cmill_weighted_sum_value(total, &lines->layout, lines->plan->dx, &estimate);
        store_result(results, i, value, used_gpu ? NAN : estimate, found);
        if (total->first_nonfinite != NO_POSITION)
            note_finding(found, NONFINITE_Y,
                         lines->positions[i] + total->first_nonfinite * lines->row_step);
    }
}

cmill_status cmill_shared_lines_integrate(api_call *call, shared_lines *lines, line_results results,
                                          findings *found) {
    /* A GPU can sum only float32, and not by Romberg's rule. Sending samples to it never saves
     * time, so the negative estimate selects one only if the user named it. */
    if (lines->layout.type == CMILL_F32 && lines->plan->rule != CMILL_RULE_ROMBERG)
        TRY(cmill_devices_select(call, &cmill_integrate_self_test, -1));
    lines->layout.kernel = lines->plan->kernel;
    lines->layout.rule = lines->plan->rule;
    const work_stage stage = {.name = "integrating",
                              .unit = "samples",
                              .job_count = lines->line_count,
                              .length = lines->layout.count,
                              .grain = (uint64_t)4 * BLOCK_SAMPLES,
                              .scratch_size = sizeof(integration_scratch),
                              .takes_any_scratch = true,
                              .shared_size = (lines->line_count - 1) * sizeof *lines->totals,
                              .max_threads = WORKING_BYTES / sizeof(integration_scratch),
                              .state = lines,
                              .work = sum_lease,
                              .collect = collect_lease,
                              .gpu = &cmill_integrate_gpu_work};
    lines->totals = malloc(lines->line_count * sizeof *lines->totals);
    if (!lines->totals) return FAIL_MEMORY(call->error, "the sums");
    for (size_t i = 0; i < lines->line_count; i++) cmill_weighted_sum_clear(&lines->totals[i]);
    const cmill_status status = cmill_stage_run(call, &stage);
    if (status == CMILL_OK) store_results(lines, GPUS_OF(call->run.devices) != 0, results, found);
    free(lines->totals);
    if (status == CMILL_OK) call->run.checked = cmill_devices_checked(call);
    return status;
}
