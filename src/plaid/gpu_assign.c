/* Assignment on a GPU: its buffers, and what a launch uploads, runs and downloads. */
#include "plaid/gpu_scoring.h"
#include "plaid/gpu_settle.h"
#include "plaid/tensor/screen.h"
#include "search/host_threads.h"

#include <string.h>

extern const gpu_kernel cmill_plaid_widen_gpu, cmill_plaid_radii_gpu;

/* A thread stages this much at a time, which takes some tens of microseconds. */
#define STAGED_PART_BYTES (256 * KIB)

static uint64_t rows_per_part(const assignment *self) {
    return divide_up(STAGED_PART_BYTES, staged_row_size(self));
}

static cmill_status start(const void *state, gpu_session *session) {
    const assignment *self = state;
    TRY(cmill_session_use_copy(session, self->codebook->copies));
    const uint64_t row_size = self->codebook->width * sizeof(float);
    buffer_need needs[SLOT_BUFFERS] = {
        [STAGED_ROWS] = {.per_grain = staged_row_size(self)},
        [WIDENED_ROWS] = {.per_grain = uploads_halves(self) ? row_size : 0, .is_unstaged = true},
        [RADII] = {.per_grain = sizeof(float)},
        [CENTRE] = {.fixed = row_size},
        /* The host writes the codes after the fours. */
        [FOURS] = {.per_grain = sizeof(struct best_four) + sizeof(int64_t)}};
    const launch_shape threads = thread_per_step(session, UINT64_MAX);
    const uint64_t threads_per_row =
        max_u64(THREADS_PER_SCORE_ROW,
                divide_up(self->codebook->width, (uint64_t)2 * HALF_PAIRS_PER_THREAD));
    const launch_shape shape = {
        .grain = 1,
        .most = min_u64(session->context->tuning.launch, threads.most / threads_per_row),
        .fill = threads.fill / THREADS_PER_TILE_ROW};
    uint64_t held =
        self->codebook->budgeted ? session->shards->items * session->shards->item_size : 0;
    TRY(cmill_screen_start(self, session, needs, &held));
    if (!uses_screen(session)) TRY(cmill_scoring_start(self, session, &held));
    TRY(cmill_session_add_helpers(session, rows_per_part(self), &held));
    TRY(cmill_session_equip(session, shape, needs, COUNT_OF(needs), held));
    for (gpu_slot *slot = session->slots; slot < session->slots + session->slot_count; slot++) {
        memcpy(slot->buffers[CENTRE]->host, self->codebook->centre, row_size);
        cmill_link_upload(session->link, slot->buffers[CENTRE], row_size);
    }
    if (uses_screen(session)) cmill_screen_prepare(self, session);
    return CMILL_OK;
}

typedef struct {
    const assignment *job;
    uint64_t first; /* of the lease */
    uint8_t *rows;
} staging;

static cmill_status stage_part(const void *state, const work_lease *part) {
    const staging *self = state;
    const assignment *job = self->job;
    batch_buffers buffers;
    cmill_batch_lay_out(&buffers, part->scratch, job);
    const uint64_t end = part->first + part->count;
    for (uint64_t first = part->first; first < end; first += job->batch_rows) {
        TRY(cmill_lease_poll(part));
        const size_t count = min_u64(job->batch_rows, end - first);
        void *to = self->rows + (first - self->first) * staged_row_size(job);
        TRY(uploads_halves(job)
                ? cmill_row_source_read_halves(job->vectors, first, count, to, part->error)
                : cmill_row_source_read(job->vectors, first, count, to, buffers.staging,
                                        part->error));
    }
    return CMILL_OK;
}

/* Queues the work that fills WIDENED_ROWS, if there is such a buffer, and RADII. */
static void queue_measuring(const assignment *self, const gpu_session *session,
                            const gpu_slot *slot, uint64_t rows) {
    const struct plaid_params params = params_for_shard(self, session, 0, rows);
    if (uploads_halves(self)) {
        const uint64_t threads =
            divide_up(rows * params.width, (uint64_t)2 * HALF_PAIRS_PER_THREAD);
        const gpu_launch widening = {
            &cmill_plaid_widen_gpu, groups_for(session, threads),
            .buffers = {slot->buffers[STAGED_ROWS], slot->buffers[WIDENED_ROWS]}};
        cmill_link_launch(session->link, widening, &params, sizeof params);
    }
    const gpu_launch measuring = {&cmill_plaid_radii_gpu,
                                  groups_for(session, rows * THREADS_PER_RADIUS),
                                  .buffers = {vectors_of(slot), slot->buffers[RADII]}};
    cmill_link_launch(session->link, measuring, &params, sizeof params);
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const assignment *self = state;
    gpu_memory *const *buffers = slot->buffers;
    const uint64_t rows = lease->count;
    const staging place = {self, lease->first, buffers[STAGED_ROWS]->host};
    TRY(cmill_session_share_out(session, lease, rows_per_part(self), stage_part, &place));
    cmill_link_upload(session->link, buffers[STAGED_ROWS],
                      round_up(rows * staged_row_size(self), 4));
    queue_measuring(self, session, slot, rows);
    if (uses_screen(session))
        cmill_screen_queue(self, session, slot, rows);
    else
        cmill_scoring_queue(self, session, slot, rows);
    cmill_link_download(session->link, buffers[RADII], rows * sizeof(float));
    cmill_link_download(session->link, buffers[FOURS], rows * sizeof(struct best_four));
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    if (slot->multiplied && cmill_link_product_was_refused(session->link)) {
        lease->count = 0; /* The scheduler hands the rows out again. */
        return CMILL_OK;
    }
    if (slot->multiplied) session->methods = CMILL_METHOD_SGEMM;
    return cmill_settle_launch(state, session, slot, lease);
}

const gpu_work cmill_plaid_gpu_work = {start, submit, finish, .is_revocable = true};
