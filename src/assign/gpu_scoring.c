/* Queues the float32 scoring of a launch, one shard of the codebook at a time. */
#include "assign/gpu_scoring.h"

extern const gpu_kernel cmill_assign_best_four_gpu, cmill_assign_rank_scores_gpu;

/* A matrix of scores of this size takes about 4 GFLOP at width 128. Beside that, the overhead of
 * its two launches is small. */
#define MAX_SCORES_BYTES (64 * MIB)
/* With room for fewer rows of scores, the fused kernel does better. */
enum { MIN_SCORE_ROWS = 64 };

static uint64_t score_row_size(const gpu_session *session) {
    return session->shards->shard_items * sizeof(float);
}

cmill_status cmill_scoring_start(const assignment *self, gpu_session *session,
                                 buffer_need needs[SLOT_BUFFERS], uint64_t *held) {
    needs[RADII] = (buffer_need){.per_grain = sizeof(float)};
    /* The host uses the space after the best fours for the codes. */
    needs[BEST_FOURS] = (buffer_need){.per_grain = sizeof(struct best_four) + sizeof(int64_t)};
    const cmill_context *context = session->context;
    const uint64_t allowance = workspace_allowance(session, *held);
    const uint64_t centred_size = score_row_size(session) * (self->codebook->width + 1);
    const uint64_t rows = min_u64(allowance, MAX_SCORES_BYTES) / score_row_size(session);
    bool multiplies = context->tuning.sgemm && centred_size <= allowance && rows >= MIN_SCORE_ROWS;
    if (multiplies) TRY(cmill_queue_can_multiply(session->queue, &multiplies, &session->waiter));
    if (!multiplies) return CMILL_OK;

    const uint64_t sizes[WORKSPACE_BUFFERS] = {
        [CENTRED] = centred_size,
        [SCORES] = min_u64(min_u64(rows, self->vectors->rows), context->tuning.piece) *
                   score_row_size(session)};
    return cmill_workspace_allocate(session, sizes, held, &multiplies);
}

static void queue_fused(const gpu_session *session, const gpu_slot *slot, size_t shard,
                        struct assign_params params) {
    gpu_memory *const *buffers = slot->buffers;
    const gpu_launch launch = {
        .kernel = &cmill_assign_best_four_gpu,
        .groups = groups_for(session, (uint64_t)params.rows * THREADS_PER_TILE_ROW),
        .buffers = {vectors_of(slot), buffers[RADII], session->shards->buffers[shard],
                    session->workspace[TABLES], buffers[BEST_FOURS]}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
}

/* Has the matrix library score as many rows at a time as fit in SCORES, and ranks each such matrix
 * of scores. */
static void queue_products(const gpu_session *session, const gpu_slot *slot, size_t shard,
                           struct assign_params params) {
    gpu_memory *const *buffers = slot->buffers;
    const gpu_memory *centred = session->workspace[CENTRED], *scores = session->workspace[SCORES];
    params.centred_count = params.entry_count;
    cmill_enqueue_centring(session, shard, params);
    const uint32_t rows = params.rows;
    for (; params.first_row < rows; params.first_row += params.rows) {
        params.rows =
            (uint32_t)min_u64(rows - params.first_row, scores->size / score_row_size(session));
        const gpu_product product = {.left = vectors_of(slot),
                                     .right = centred,
                                     .products = scores,
                                     .first_row = params.first_row,
                                     .left_rows = params.rows,
                                     .right_rows = params.entry_count,
                                     .width = params.width};
        cmill_queue_multiply(session->queue, product);
        const gpu_launch ranking = {
            .kernel = &cmill_assign_rank_scores_gpu,
            .groups = groups_for(session, (uint64_t)params.rows * THREADS_PER_SCORE_ROW),
            .buffers = {scores, buffers[RADII], centred, buffers[BEST_FOURS]}};
        cmill_queue_launch(session->queue, ranking, &params, sizeof params);
    }
}

void cmill_scoring_queue(const assignment *self, const gpu_session *session, gpu_slot *slot,
                         uint64_t rows) {
    slot->multiplied =
        session->workspace[SCORES] && !cmill_queue_product_was_refused(session->queue);
    for (size_t shard = 0; shard < session->shards->count; shard++) {
        const struct assign_params params = params_for_shard(self, session, shard, rows);
        if (slot->multiplied)
            queue_products(session, slot, shard, params);
        else
            queue_fused(session, slot, shard, params);
    }
    cmill_queue_download(session->queue, slot->buffers[RADII], rows * sizeof(float));
    cmill_queue_download(session->queue, slot->buffers[BEST_FOURS],
                         rows * sizeof(struct best_four));
}
