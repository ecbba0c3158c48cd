/* Brings a launch's rows to the card, converts them to float32, and measures their lengths
 * there. */
#include "assign/gpu_rows.h"

#include "assign/borrowed_rows.h"
#include "assign/resident_rows.h"
#include "scheduler/host_threads.h"

extern const gpu_kernel cmill_assign_widen_gpu, cmill_assign_radii_gpu;

static uint64_t rows_per_part(const assignment *self) {
    return divide_up(STAGED_PART_BYTES, staged_row_size(self));
}

row_origin cmill_row_origin(const assignment *self, const gpu_session *session) {
    if (resident_copy(self->vectors->resident, session->queue)) return ROWS_RESIDENT;
    return cmill_borrowed_rows_queue(self->vectors) == session->queue ? ROWS_BORROWED
                                                                      : ROWS_UPLOADED;
}

cmill_status cmill_gpu_rows_start(const assignment *self, gpu_session *session,
                                  buffer_need needs[SLOT_BUFFERS], uint64_t *held) {
    const gpu_shards *copy = resident_copy(self->vectors->resident, session->queue);
    if (copy) *held += copy->items * copy->item_size;
    needs[STAGED_ROWS] =
        (buffer_need){.per_grain = staged_row_size(self), .is_unstaged = copy != NULL};
    if (uploads_halves(self))
        needs[WIDENED_ROWS] =
            (buffer_need){.per_grain = self->codebook->width * sizeof(float), .is_unstaged = true};
    return cmill_session_add_helpers(session, rows_per_part(self), held);
}

/* What the threads that stage one launch's rows share. */
typedef struct {
    const assignment *job;
    uint64_t first; /* the first row of the launch */
    uint8_t *rows;  /* the host's copy of STAGED_ROWS */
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
    const struct assign_params params = params_for_shard(self, session, 0, rows);
    if (uploads_halves(self)) {
        const uint64_t threads =
            divide_up(rows * params.width, (uint64_t)2 * HALF_PAIRS_PER_THREAD);
        const gpu_launch widening = {
            .kernel = &cmill_assign_widen_gpu,
            .groups = groups_for(session, threads),
            .buffers = {slot->buffers[STAGED_ROWS], slot->buffers[WIDENED_ROWS]}};
        cmill_queue_launch(session->queue, widening, &params, sizeof params);
    }
    const gpu_launch measuring = {.kernel = &cmill_assign_radii_gpu,
                                  .groups = groups_for(session, rows * THREADS_PER_RADIUS),
                                  .buffers = {vectors_of(slot), slot->buffers[RADII]}};
    cmill_queue_launch(session->queue, measuring, &params, sizeof params);
}

static cmill_status upload_rows(const assignment *self, const gpu_session *session,
                                const gpu_memory *staged, const work_lease *lease) {
    const staging place = {self, lease->first, staged->host};
    TRY(cmill_session_share_out(session, lease, rows_per_part(self), stage_part, &place));
    cmill_queue_upload(session->queue, staged, round_up(lease->count * staged_row_size(self), 4));
    return CMILL_OK;
}

cmill_status cmill_gpu_rows_queue(const assignment *self, const gpu_session *session,
                                  const gpu_slot *slot, work_lease *lease) {
    const row_source *source = self->vectors;
    const gpu_memory *staged = slot->buffers[STAGED_ROWS];
    const row_origin origin = cmill_row_origin(self, session);
    row_request request = {.first = lease->first,
                           .count = lease->count,
                           .width = source->columns,
                           .keeps_halves = uploads_halves(self)};
    if (origin == ROWS_UPLOADED) {
        TRY(upload_rows(self, session, staged, lease));
    } else if (origin == ROWS_BORROWED) {
        const gpu_matrix matrix = cmill_borrowed_rows_matrix(source);
        cmill_enqueue_gather(session->queue, &matrix, request, staged);
    } else {
        const gpu_shards *copy = resident_copy(source->resident, session->queue);
        const gpu_matrix matrix = resident_matrix(source->resident, copy, lease->first);
        lease->count = items_in_one_shard(copy, lease->first, lease->count);
        request.first = 0;
        request.count = lease->count;
        cmill_enqueue_gather(session->queue, &matrix, request, staged);
    }
    queue_measuring(self, session, slot, lease->count);
    return CMILL_OK;
}
