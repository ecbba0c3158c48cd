/* Quadrature's public calls. */
#include "base/element.h"
#include "base/sized.h"
#include "quadrature/integration.h"

#include <inttypes.h>
#include <math.h>

/* Whole blocks of any type. Mappings keep the resident size flat, and are polled between because a
 * cold disk is far slower than the cache. */
#define MAPPED_BYTES (128 * READ_BYTES)

/* Adds as many of the `most` samples from `first` on as one step takes, and says how many. */
static cmill_status add_piece(const integration *self, const work_lease *lease, uint64_t first,
                              uint64_t most, uint64_t *taken) {
    integration_scratch *scratch = lease->scratch;
    const uint64_t size = cmill_element_size(self->layout.type),
                   offset = self->offset + first * size;
    const void *samples = scratch->read;
    file_window window = {0};
    *taken = min_u64(most, MAPPED_BYTES / size);
    if (!self->file) {
        samples = self->memory + (int64_t)first * self->layout.stride;
    } else if (self->map && *taken * size > READ_BYTES &&
               cmill_input_map(self->file, &window, *taken * size, offset)) {
        samples = window.data;
    } else {
        *taken = min_u64(most, READ_BYTES / size);
        TRY(cmill_input_read(self->file, scratch->read, *taken * size, offset, lease->error));
    }
    cmill_weighted_sum_add(&scratch->total, &self->layout, samples, first, *taken,
                           scratch->staging);
    cmill_input_unmap(&window);
    return CMILL_OK;
}

static cmill_status sum_lease(const void *state, work_lease *lease) {
    ((integration_scratch *)lease->scratch)->total = EMPTY_WEIGHTED_SUM;
    for (uint64_t done = 0, taken = 0; done < lease->count; done += taken) {
        if (done > 0) TRY(cmill_lease_poll(lease));
        TRY(add_piece(state, lease, lease->first + done, lease->count - done, &taken));
    }
    return CMILL_OK;
}

static cmill_status collect_lease(void *state, const work_lease *lease) {
    cmill_weighted_sum_merge(&((integration *)state)->total,
                             &((const integration_scratch *)lease->scratch)->total);
    return CMILL_OK;
}

static cmill_status read_job(integration *self, const cmill_integrate_job *job,
                             const cmill_integral *integral, cmill_error *error) {
    TRY(SIZED_READ(&self->job, job, error));
    TRY(cmill_sized_check(integral, "integral", error));
    self->layout.type = self->job.type;
    self->layout.stride = (int64_t)cmill_element_size(self->job.type);
    if (self->layout.stride == 0)
        return FAIL_INPUT(error, "sample type %" PRId32 " is unknown; give one such as CMILL_F32",
                          self->job.type);
    if (!isfinite(self->job.dx) || self->job.dx == 0)
        return FAIL_INPUT(error, "the step dx is %g; give a finite step that is not zero",
                          self->job.dx);
    return CMILL_OK;
}

/* The layout has its count and weights. */
static cmill_status run_integration(api_call *call, integration *self, cmill_integral *integral) {
    /* Only float32 is work for a GPU, and sending it there never saves time. */
    if (self->job.type == CMILL_F32) TRY(cmill_crew_gather(call, &cmill_quadrature_self_test, -1));
    self->layout.kernel = pick_kernel(cmill_quadrature_builds, call->context->features);
    self->total = EMPTY_WEIGHTED_SUM;
    const work_stage stage = {.name = "integrating",
                              .unit = "samples",
                              .job_count = 1,
                              .length = self->layout.count,
                              .grain = (uint64_t)4 * BLOCK_SAMPLES,
                              .scratch_size = sizeof(integration_scratch),
                              .takes_any_scratch = true,
                              .state = self,
                              .work = sum_lease,
                              .collect = collect_lease,
                              .gpu = &cmill_quadrature_gpu_work};
    TRY(cmill_stage_run(call, &stage));
    call->run.checked = cmill_crew_checked(call);
    const cmill_integral result = {
        .value =
            cmill_exact_sum_scaled(&self->total.sum, self->layout.weights.divisor, self->job.dx),
        .samples = self->layout.count,
        .first_nonfinite =
            self->total.first_nonfinite == NO_POSITION ? -1 : (int64_t)self->total.first_nonfinite};
    cmill_sized_write(integral, &result, sizeof result);
    return CMILL_OK;
}

static cmill_status integrate_memory(api_call *call, const cmill_integrate_job *job,
                                     const void *samples, uint64_t count, int64_t stride,
                                     cmill_integral *integral) {
    integration self = {.memory = samples, .layout.count = count};
    TRY(read_job(&self, job, integral, call->error));
    TRY(cmill_rule_weights(&self.layout.weights, self.job.rule, count, call->error));
    REQUIRE_POINTER(samples, call->error);
    if (stride) self.layout.stride = stride;
    return run_integration(call, &self, integral);
}

cmill_status cmill_integrate(cmill_context *context, const cmill_integrate_job *job,
                             const void *samples, uint64_t count, int64_t stride,
                             cmill_integral *integral, cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, integrate_memory(&call, job, samples, count, stride, integral));
}

static cmill_status count_samples(integration *self, uint64_t size, cmill_error *error) {
    const uint64_t file_size = self->file->size, sample_size = (uint64_t)self->layout.stride;
    const char *type = cmill_element_name(self->job.type);
    if (self->offset > file_size)
        return FAIL_INPUT(error,
                          "offset %" PRIu64 " is past the end of the file, which has %" PRIu64
                          " bytes; give a smaller one",
                          self->offset, file_size);
    if (size > file_size - self->offset)
        return FAIL_INPUT(error,
                          "offset %" PRIu64 " and size %" PRIu64
                          " pass the end of the file, which has %" PRIu64
                          " bytes; shorten the range",
                          self->offset, size, file_size);
    if (self->offset % sample_size || size % sample_size)
        return FAIL_INPUT(error,
                          "%s %" PRIu64
                          " is not a whole number of %s samples; give a multiple of %" PRIu64
                          " bytes",
                          size % sample_size ? "size" : "offset",
                          size % sample_size ? size : self->offset, type, sample_size);
    if (size == 0) size = file_size - self->offset;
    if (size % sample_size)
        return FAIL_INPUT(
            error,
            "its %" PRIu64
            " bytes are not a whole number of %s samples; check the type, or give a size",
            file_size, type);
    self->layout.count = size / sample_size;
    return cmill_rule_weights(&self->layout.weights, self->job.rule, self->layout.count, error);
}

static cmill_status integrate_file(api_call *call, const cmill_integrate_job *job,
                                   const cmill_raw_file *file, cmill_integral *integral) {
    cmill_raw_file raw;
    TRY(SIZED_READ(&raw, file, call->error));
    REQUIRE_POINTER(raw.path, call->error);
    input_file input;
    integration self = {.file = &input, .offset = raw.offset, .map = raw.map};
    TRY(read_job(&self, job, integral, call->error));

    TRY(cmill_input_open(&input, raw.path, call->error));
    cmill_status status =
        cmill_fail_in(call->error, count_samples(&self, raw.size, call->error), raw.path);
    if (status == CMILL_OK) status = run_integration(call, &self, integral);
    if (status == CMILL_OK)
        status = cmill_input_check_size(
            &input, raw.offset + self.layout.count * (uint64_t)self.layout.stride, call->error);
    cmill_input_close(&input);
    return status;
}

cmill_status cmill_integrate_file(cmill_context *context, const cmill_integrate_job *job,
                                  const cmill_raw_file *file, cmill_integral *integral,
                                  cmill_run *run, cmill_error *error) {
    api_call call;
    TRY(cmill_call_begin(&call, context, run, error));
    return cmill_call_end(&call, integrate_file(&call, job, file, integral));
}
