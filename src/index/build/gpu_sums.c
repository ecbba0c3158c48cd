/* Runs the summing step of k-means on a card. gpu_sums.h explains how the sums are checked. */
#include "index/build/gpu_sums.h"

#include "index/build/fixed_point.h"
#include "os/clock.h"
#include "scheduler/gpu_work.h"

#include <stdlib.h>

extern const gpu_kernel cmill_index_sums_gpu;

enum { CHECKSUMS_PER_BATCH = 2048, MAX_LAUNCH_ROWS = 1 << 18 };

/* ---- Checksums ---- */

static cmill_status checksum_lease(const void *state, work_lease *lease) {
    const gpu_sums *self = state;
    const size_t width = self->sample->columns;
    row_buffers buffers;
    cmill_row_buffers_lay_out(&buffers, lease->scratch, self->sample);
    uint64_t batch[CHECKSUMS_PER_BATCH];
    const uint64_t end = lease->first + lease->count;
    const size_t batch_rows = min_u64(buffers.capacity, COUNT_OF(batch));
    for (uint64_t first = lease->first; first < end; first += batch_rows) {
        const size_t count = min_u64(batch_rows, end - first);
        TRY(cmill_row_source_read(self->sample, first, count, buffers.rows, buffers.staging,
                                  lease->error));
        for (size_t row = 0; row < count; row++) {
            uint64_t checksum = self->weights[width];
            for (size_t i = 0; i < width; i++)
                checksum += self->weights[i] * to_fixed_point(buffers.rows[row * width + i]);
            batch[row] = checksum;
        }
        TRY(cmill_spill_write(&self->checksums, batch, count * sizeof *batch, first * sizeof *batch,
                              lease->error));
    }
    return CMILL_OK;
}

static cmill_status make_checksums(gpu_sums *self) {
    api_call *call = self->build->call;
    const size_t weight_count = self->sample->columns + 1;
    self->weights = malloc(weight_count * sizeof *self->weights);
    if (!self->weights) return FAIL_MEMORY(call->error, "checking sums");
    uint64_t seed = fresh_seed();
    for (size_t i = 0; i < weight_count; i++) self->weights[i] = next_random(&seed) | 1;
    TRY(cmill_build_open_spill(self->build, &self->checksums,
                               self->sample->rows * sizeof(uint64_t)));
    row_buffers buffers;
    work_stage stage = {.name = "preparing checks",
                        .unit = "vectors",
                        .job_count = 1,
                        .length = self->sample->rows,
                        .scratch_size = cmill_row_buffers_lay_out(&buffers, NULL, self->sample),
                        .shared_size = self->build->memory.held,
                        .state = self,
                        .work = checksum_lease};
    stage.grain = buffers.capacity;
    return cmill_stage_run(call, &stage);
}

/* ---- One round ---- */

typedef struct {
    const gpu_sums *owner;
    const gpu_shards *copy; /* of the sample */
    const spill *codes;
    size_t centroids;
    gpu_memory *buffer; /* the sums on the card, while the round runs */
    uint64_t *sums;     /* where they go once they have been checked */
    uint64_t *expected; /* for each centroid, the sum of its members' checksums */
    bool *is_done;
} summing;

enum { CODES };

static cmill_status start(const void *state, gpu_session *session) {
    const summing *self = state;
    const buffer_need needs[] = {[CODES] = {.per_grain = sizeof(int64_t)}};
    const uint64_t max_rows = min_u64(session->context->tuning.launch, MAX_LAUNCH_ROWS);
    const launch_shape shape = {.grain = 1, .max_steps = max_rows, .fill = MAX_LAUNCH_ROWS};
    return cmill_session_allocate_buffers(session, shape, needs, COUNT_OF(needs),
                                          self->owner->build->memory.held + self->buffer->size);
}

/* Adds the checksum of each row of the lease to what is expected of its centroid. */
static cmill_status add_checksums(const summing *self, const uint64_t *codes,
                                  const work_lease *lease) {
    uint64_t batch[CHECKSUMS_PER_BATCH];
    for (uint64_t done = 0; done < lease->count; done += COUNT_OF(batch)) {
        const size_t count = min_u64(COUNT_OF(batch), lease->count - done);
        TRY(cmill_spill_read(&self->owner->checksums, batch, count * sizeof *batch,
                             (lease->first + done) * sizeof *batch, lease->error));
        for (size_t i = 0; i < count; i++)
            if (codes[done + i] < self->centroids) self->expected[codes[done + i]] += batch[i];
    }
    return CMILL_OK;
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const summing *self = state;
    const resident_rows *resident = self->owner->resident;
    const gpu_memory *codes = slot->buffers[CODES];
    lease->count = items_in_one_shard(self->copy, lease->first, lease->count);
    const uint64_t size = lease->count * sizeof(int64_t);
    TRY(cmill_spill_read(self->codes, codes->host, size, lease->first * sizeof(int64_t),
                         lease->error));
    TRY(add_checksums(self, codes->host, lease));
    cmill_queue_upload(session->queue, codes, size);
    const gpu_matrix rows = resident_matrix(resident, self->copy, lease->first);
    const struct sum_params params = {.first_element = (uint64_t)(rows.offset / rows.column_stride),
                                      .rows = (uint32_t)lease->count,
                                      .width = (uint32_t)resident->width,
                                      .centroids = (uint32_t)self->centroids,
                                      .has_halves = resident->type == CMILL_F16};
    const gpu_launch launch = {.kernel = &cmill_index_sums_gpu,
                               .groups = groups_for(session, lease->count * THREADS_PER_SUMMED_ROW),
                               .buffers = {rows.buffer, codes, self->buffer}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
    return CMILL_OK;
}

/* Errors in the highest bits would cancel out in a checksum, but they leave this range. */
static bool is_in_range(const uint64_t *sums, size_t width, uint64_t rows) {
    const uint64_t members = sums[width];
    const double limit = 2 * FIXED_POINT_UNIT * (double)members;
    bool holds = members <= rows;
    for (size_t i = 0; i < width; i++) holds &= fabs((double)(int64_t)sums[i]) <= limit;
    return holds;
}

static cmill_status check_sums(const summing *self, cmill_error *error) {
    const row_source *sample = self->owner->sample;
    const size_t length = sample->columns + 1;
    for (size_t code = 0; code < self->centroids; code++) {
        const uint64_t *sums = (const uint64_t *)self->buffer->host + code * length;
        uint64_t checksum = 0;
        for (size_t i = 0; i < length; i++) checksum += self->owner->weights[i] * sums[i];
        if (checksum != self->expected[code] || !is_in_range(sums, sample->columns, sample->rows))
            return FAIL_GPU_ANSWER(error, "sum of vectors");
    }
    return CMILL_OK;
}

static cmill_status sum_with(api_call *gpu_call, gpu_queue *queue, summing *self) {
    static const gpu_work work = {.start = start, .submit = submit, .is_revocable = false};
    const gpu_sums *owner = self->owner;
    const uint64_t size = self->centroids * (owner->sample->columns + 1) * sizeof(uint64_t);
    gpu_waiter waiter = cmill_call_waiter(gpu_call, "allocating");
    TRY(cmill_queue_allocate(queue, size, MEMORY_STAGED, &self->buffer, &waiter));
    memset(self->buffer->host, 0, size);
    cmill_queue_upload(queue, self->buffer, size);
    TRY(cmill_stage_run(gpu_call, &(work_stage){.name = "summing",
                                                .unit = "vectors",
                                                .job_count = 1,
                                                .length = owner->sample->rows,
                                                .state = self,
                                                .gpu = &work}));
    cmill_queue_download(queue, self->buffer, size);
    waiter = cmill_call_waiter(gpu_call, "downloading");
    TRY(cmill_queue_wait(queue, cmill_queue_fence(queue), &waiter));
    TRY(check_sums(self, gpu_call->error));
    memcpy(self->sums, self->buffer->host, size);
    return CMILL_OK;
}

/* A card that has no room for the sums stays in the call, and the CPU sums in its place. */
static cmill_status sum_on_card(api_call *gpu_call, gpu_queue *queue, const void *state) {
    summing self = *(const summing *)state;
    const cmill_status status = sum_with(gpu_call, queue, &self);
    *self.is_done = status == CMILL_OK;
    cmill_queue_free(queue, self.buffer); /* The next round's centroids may need its room. */
    return lacks_only_room(queue, status) ? CMILL_OK : status;
}

/* Returns the first card of the call that holds the sample, or CPU_DEVICE if none does. */
static uint32_t choose_card(const gpu_sums *self) {
    const api_call *call = self->build->call;
    FOR_EACH_GPU(device, call->devices) {
        if (resident_copy(self->resident, call->queues[device])) return device;
    }
    return CPU_DEVICE;
}

cmill_status cmill_gpu_sums_find(gpu_sums *self, const char *stage, const spill *codes,
                                 uint64_t *sums, bool *is_done) {
    api_call *call = self->build->call;
    *is_done = false;
    const uint32_t device = choose_card(self);
    if (device == CPU_DEVICE) return CMILL_OK;
    if (!self->weights) TRY(make_checksums(self));
    const size_t centroids = self->build->recipe.centroids;
    const summing round = {.owner = self,
                           .copy = self->resident->copies[device],
                           .codes = codes,
                           .centroids = centroids,
                           .sums = sums,
                           .expected = calloc(centroids, sizeof(uint64_t)),
                           .is_done = is_done};
    if (!round.expected) return FAIL_MEMORY(call->error, "checking sums");
    const cmill_status status = cmill_devices_run_each(
        call, DEVICE_BIT(device),
        &(per_gpu_task){stage, "vectors", self->sample->rows, sum_on_card, &round});
    free(round.expected);
    return status;
}

void cmill_gpu_sums_close(gpu_sums *self) {
    cmill_build_close_spill(self->build, &self->checksums);
    free(self->weights);
}
