/* The steps of an assignment on a GPU, as the scheduler calls them. `start` chooses a method and
 * allocates its buffers, `submit` queues one launch, and `finish` takes that launch's results. */
#include "assign/gpu_assign.h"

#include "assign/gpu_results.h"
#include "assign/gpu_rows.h"
#include "assign/gpu_scoring.h"
#include "assign/tensor/screen.h"

/* Chooses the limits on the rows of one launch, by the kernel that takes the most threads for a
 * row. */
static launch_shape choose_shape(const assignment *self, const gpu_session *session) {
    const launch_shape threads = thread_per_step(session, UINT64_MAX);
    const uint64_t threads_per_row =
        max_u64(THREADS_PER_SCORE_ROW,
                divide_up(self->codebook->width, (uint64_t)2 * HALF_PAIRS_PER_THREAD));
    uint64_t max_rows =
        min_u64(session->context->tuning.launch, threads.max_steps / threads_per_row);
    if (uses_screen(session)) max_rows = min_u64(max_rows, MAX_SCREENED_ROWS);
    return (launch_shape){
        .grain = 1, .max_steps = max_rows, .fill = threads.fill / THREADS_PER_TILE_ROW};
}

static cmill_status start(const void *state, gpu_session *session) {
    const assignment *self = state;
    TRY(cmill_session_use_copy(session, self->codebook->copies));
    buffer_need needs[SLOT_BUFFERS] = {0};
    uint64_t held =
        self->codebook->budgeted ? session->shards->items * session->shards->item_size : 0;
    TRY(cmill_gpu_rows_start(self, session, needs, &held));
    TRY(cmill_screen_start(self, session, needs, &held));
    if (!uses_screen(session)) TRY(cmill_scoring_start(self, session, needs, &held));
    TRY(cmill_session_allocate_buffers(session, choose_shape(self, session), needs, COUNT_OF(needs),
                                       held));
    TRY(cmill_workspace_upload_tables(self, session));
    if (uses_screen(session)) cmill_screen_prepare(self, session);
    return CMILL_OK;
}

static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const assignment *self = state;
    TRY(cmill_gpu_rows_queue(self, session, slot, lease));
    if (uses_screen(session))
        cmill_screen_queue(self, session, slot, lease->count);
    else
        cmill_scoring_queue(self, session, slot, lease->count);
    /* This comes last, since a kernel that uses a buffer waits for any download of it. */
    if (cmill_row_origin(self, session) == ROWS_BORROWED)
        cmill_queue_download(session->queue, slot->buffers[STAGED_ROWS],
                             round_up(lease->count * staged_row_size(self), 4));
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    /* If the matrix library refused its product, the launch has no results. */
    if (slot->multiplied && cmill_queue_product_was_refused(session->queue)) {
        lease->count = 0; /* The scheduler hands the rows out again. */
        return CMILL_OK;
    }
    if (slot->multiplied) session->methods = CMILL_METHOD_SGEMM;
    return cmill_take_results(state, session, slot, lease);
}

const gpu_work cmill_assign_gpu_work = {
    .start = start, .submit = submit, .finish = finish, .is_revocable = true};
