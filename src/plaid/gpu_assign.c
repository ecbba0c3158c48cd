/* Assignment on a GPU: its launches, and what the host makes of each row's best four. The letters
 * are those of plain_bound.h. */
#include "plaid/gpu_scoring.h"
#include "plaid/plain_bound.h"
#include "plaid/reference.h"
#include "search/sample.h"

#include <string.h>

extern const gpu_kernel cmill_plaid_residuals_gpu;

/* With the first and the last, about a tile of the CPU's screen. */
enum { RANDOM_ROWS_CHECKED = 29 };

#define NO_CODE (-1)

static cmill_status start(const void *state, gpu_session *session) {
    const assignment *self = state;
    TRY(cmill_session_use_copy(session, self->codebook->copies));
    const uint64_t row_size = self->codebook->width * sizeof(float);
    const bool residuals = self->sink->wants_residuals;
    const buffer_need needs[] = {[VECTORS] = {.per_grain = row_size},
                                 [RADII] = {.per_grain = sizeof(float)},
                                 [CENTRE] = {.fixed = row_size},
                                 [FOURS] = {.per_grain = sizeof(struct best_four) +
                                                         sizeof(int64_t)}, /* and then the codes */
                                 [RESIDUALS] = {.per_grain = residuals * row_size},
                                 [MARKS] = {.per_grain = residuals * sizeof(uint32_t)}};
    const launch_shape threads = thread_per_step(session, UINT64_MAX);
    const launch_shape shape = {
        1, min_u64(session->context->tuning.launch, threads.most / THREADS_PER_TILE_ROW),
        threads.fill / THREADS_PER_TILE_ROW};
    uint64_t held =
        self->codebook->budgeted ? session->shards->items * session->shards->item_size : 0;
    TRY(cmill_scoring_start(self, session, &held));
    TRY(cmill_session_equip(session, shape, needs, COUNT_OF(needs), held));
    for (gpu_slot *slot = session->slots; slot < session->slots + GPU_SLOTS; slot++) {
        memcpy(slot->buffers[CENTRE]->host, self->codebook->centre, row_size);
        cmill_link_upload(session->link, slot->buffers[CENTRE], row_size);
    }
    return CMILL_OK;
}

/* A row whose scores the GPU cannot bound gets a radius of 0. */
static cmill_status stage_rows(const assignment *self, const gpu_slot *slot,
                               const work_lease *lease) {
    const size_t width = self->codebook->width;
    float *rows = slot->buffers[VECTORS]->host, *radii = slot->buffers[RADII]->host;
    batch_buffers buffers;
    cmill_batch_lay_out(&buffers, lease->scratch, self);
    for (size_t row = 0; row < lease->count; row++, rows += width) {
        if (row % self->batch_rows == 0) {
            TRY(cmill_lease_poll(lease));
            TRY(cmill_row_source_read(self->vectors, lease->first + row,
                                      min_u64(self->batch_rows, lease->count - row), rows,
                                      buffers.staging, lease->error));
        }
        const double norm = sqrt(self->kernel->dot(rows, rows, width));
        radii[row] = plain_bound_holds(norm) ? (float)norm : 0;
    }
    return CMILL_OK;
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const assignment *self = state;
    gpu_memory *const *buffers = slot->buffers;
    const uint64_t rows = lease->count, elements = rows * self->codebook->width;
    TRY(stage_rows(self, slot, lease));
    cmill_link_upload(session->link, buffers[VECTORS], elements * sizeof(float));
    cmill_link_upload(session->link, buffers[RADII], rows * sizeof(float));
    cmill_scoring_queue(self, session, slot, rows);
    cmill_link_download(session->link, buffers[FOURS], rows * sizeof(struct best_four));
    if (!self->sink->wants_residuals) return CMILL_OK;

    memset(buffers[MARKS]->host, 0, rows * sizeof(uint32_t));
    cmill_link_upload(session->link, buffers[MARKS], rows * sizeof(uint32_t));
    for (size_t shard = 0; shard < session->shards->count; shard++) {
        const struct plaid_params params = params_for_shard(self, session, shard, rows);
        const gpu_launch launch = {&cmill_plaid_residuals_gpu,
                                   groups_for(session, divide_up(elements, RESIDUALS_PER_THREAD)),
                                   .buffers = {buffers[VECTORS], session->shards->buffers[shard],
                                               buffers[FOURS], buffers[RESIDUALS], buffers[MARKS]}};
        cmill_link_launch(session->link, launch, &params, sizeof params);
    }
    cmill_link_download(session->link, buffers[RESIDUALS], elements * sizeof(float));
    cmill_link_download(session->link, buffers[MARKS], rows * sizeof(uint32_t));
    return CMILL_OK;
}

/* A launch that has come back, and the rows of it that wait for the CPU's own assignment. */
typedef struct {
    const assignment *job;
    const work_lease *lease;
    size_t width, slot_count;
    const float *rows, *radii;
    const struct best_four *fours;
    int64_t *codes;
    float *residuals; /* may be NULL */
    const uint32_t *marks;
    batch_buffers batch;
    size_t waiting;
} settlement;

static bool is_a_ranking(const struct best_four *four, size_t slot_count) {
    for (size_t i = 0; i < min_u64(4, slot_count); i++)
        if (four->slots[i] >= slot_count || !isfinite(four->ceilings[i]) ||
            (i > 0 &&
             (four->ceilings[i] > four->ceilings[i - 1] || four->slots[i] == four->slots[i - 1])))
            return false;
    return true;
}

/* Right codes alone would not show a device that always leaves the row to the CPU, or whose
 * arithmetic is coarser than the bound assumes. */
static bool leader_is_within_bound(const settlement *self, size_t row) {
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const uint32_t slot = self->fours[row].slots[0];
    const float *x = self->rows + row * self->width,
                *c = codebook->centroids + codebook->codes[slot] * self->width;
    double score = 0;
    for (size_t i = 0; i < self->width; i++)
        score += x[i] * ((double)codebook->scale * c[i] - codebook->centre[i]);
    const double radius = (double)self->radii[row] * codebook->plain_radii[slot];
    return fabs(self->fours[row].ceilings[0] - radius - score) <= radius;
}

/* The rule's winner among those that could be it, or NO_CODE if a fifth could. */
static int64_t settle_code(const settlement *self, size_t row) {
    const cmill_plaid_codebook *codebook = self->job->codebook;
    const struct best_four *four = &self->fours[row];
    const double floor =
        four->ceilings[0] - 2.0 * self->radii[row] * codebook->plain_radii[four->slots[0]];
    size_t close = 1;
    while (close < min_u64(4, self->slot_count) && four->ceilings[close] >= floor) close++;
    if (close == 1) return codebook->codes[four->slots[0]];
    if (close == 4 && self->slot_count > 4) return NO_CODE;

    int64_t winner = NO_CODE;
    double best = -INFINITY;
    for (size_t i = 0; i < close; i++) {
        const uint32_t code = codebook->codes[four->slots[i]];
        const double score = cmill_plaid_score(
            self->rows + row * self->width, codebook->centroids + code * self->width, self->width);
        if (score > best || (score == best && code < winner)) best = score, winner = code;
    }
    return winner;
}

static cmill_status settle_row(settlement *self, size_t row) {
    const cmill_plaid_codebook *codebook = self->job->codebook;
    self->codes[row] = NO_CODE;
    if (self->radii[row] == 0) return CMILL_OK;
    if (!is_a_ranking(&self->fours[row], self->slot_count))
        return FAIL_GPU_ANSWER(self->lease->error, "code");
    const int64_t code = self->codes[row] = settle_code(self, row);
    if (self->residuals && code != NO_CODE &&
        (self->marks[row] || code != codebook->codes[self->fours[row].slots[0]]))
        subtract_centroid(memcpy(self->residuals + row * self->width,
                                 self->rows + row * self->width, self->width * sizeof(float)),
                          codebook, code);
    return CMILL_OK;
}

/* Waiting rows with no code get the CPU's. The others are the sample, and must agree with it. */
static cmill_status assign_waiting_rows(settlement *self) {
    const size_t row_size = self->width * sizeof(float);
    TRY(cmill_batch_assign(self->job, self->lease, &self->batch, self->waiting));
    for (size_t i = 0; i < self->waiting; i++) {
        const size_t row = self->batch.origins[i];
        const float *residual = self->batch.rows + i * self->width;
        if (self->codes[row] == NO_CODE) {
            self->codes[row] = self->batch.codes[i];
            if (self->residuals) memcpy(self->residuals + row * self->width, residual, row_size);
        } else if (self->codes[row] != self->batch.codes[i]) {
            return FAIL_GPU_ANSWER(self->lease->error, "code");
        } else if (self->residuals && memcmp((const void *)(self->residuals + row * self->width),
                                             (const void *)residual, row_size) != 0) {
            return FAIL_GPU_ANSWER(self->lease->error, "residual");
        }
    }
    self->waiting = 0;
    return cmill_lease_poll(self->lease);
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    if (slot->multiplied && cmill_link_product_was_refused(session->link)) {
        lease->count = 0; /* The scheduler hands the rows out again. */
        return CMILL_OK;
    }
    if (slot->multiplied) session->methods = CMILL_METHOD_SGEMM;
    const assignment *job = state;
    struct best_four *fours = slot->buffers[FOURS]->host;
    settlement self = {.job = job,
                       .lease = lease,
                       .width = job->codebook->width,
                       .slot_count = session->shards->items,
                       .rows = slot->buffers[VECTORS]->host,
                       .radii = slot->buffers[RADII]->host,
                       .fours = fours,
                       .codes = (void *)(fours + lease->count)};
    if (job->sink->wants_residuals) {
        self.residuals = slot->buffers[RESIDUALS]->host;
        self.marks = slot->buffers[MARKS]->host;
    }
    cmill_batch_lay_out(&self.batch, lease->scratch, job);
    check_sample sample = start_sample(session, lease->count, RANDOM_ROWS_CHECKED);
    for (size_t row = 0; row < lease->count; row++) {
        TRY(settle_row(&self, row));
        const bool is_checked = is_sampled(&sample, row);
        if (is_checked && self.radii[row] != 0 && !leader_is_within_bound(&self, row))
            return FAIL_GPU_ANSWER(lease->error, "code");
        if (!is_checked && self.codes[row] != NO_CODE) continue;
        if (self.waiting == job->batch_rows) TRY(assign_waiting_rows(&self));
        memcpy(self.batch.rows + self.waiting * self.width, self.rows + row * self.width,
               self.width * sizeof(float));
        self.batch.origins[self.waiting++] = (uint32_t)row;
    }
    TRY(assign_waiting_rows(&self));
    return job->sink->write(job->sink->state, lease->first, lease->count, self.codes,
                            self.residuals, lease->error);
}

const gpu_work cmill_plaid_gpu_work = {start, submit, finish, .is_revocable = true};
