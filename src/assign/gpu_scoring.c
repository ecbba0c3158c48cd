#include "assign/gpu_scoring.h"

extern const gpu_kernel cmill_assign_best_four_gpu, cmill_assign_rank_scores_gpu;

/* A product of about 4 GFLOP at width 128, beside which its two launches cost little. */
#define MAX_SCORES_BYTES (64 * MIB)
/* With room for fewer rows of scores, the fused kernel does better. */
enum { MIN_SCORE_ROWS = 64 };

static uint64_t score_row_size(const gpu_session *session) {
    return session->shards->shard_items * sizeof(float);
}

cmill_status cmill_scoring_start(const assignment *self, gpu_session *session,
                                 buffer_need needs[SLOT_BUFFERS], uint64_t *held) {
    needs[RADII] = (buffer_need){.per_grain = sizeof(float)};
    /* The host writes the codes after the fours. */
    needs[FOURS] = (buffer_need){.per_grain = sizeof(struct best_four) + sizeof(int64_t)};
    const cmill_context *context = session->context;
    const uint64_t spare = workspace_allowance(session, *held);
    const uint64_t centred_size = score_row_size(session) * (self->codebook->width + 1);
    const uint64_t rows = min_u64(spare, MAX_SCORES_BYTES) / score_row_size(session);
    bool multiplies = context->tuning.sgemm && centred_size <= spare && rows >= MIN_SCORE_ROWS;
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
    const gpu_launch launch = {&cmill_assign_best_four_gpu,
                               groups_for(session, (uint64_t)params.rows * THREADS_PER_TILE_ROW),
                               .buffers = {vectors_of(slot), buffers[RADII],
                                           session->shards->buffers[shard],
                                           session->workspace[TABLES], buffers[FOURS]}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
}

static void queue_products(const gpu_session *session, const gpu_slot *slot, size_t shard,
                           struct assign_params params) {
    gpu_memory *const *buffers = slot->buffers;
    const gpu_memory *centred = session->workspace[CENTRED], *scores = session->workspace[SCORES];
    params.centred_count = params.entry_count;
    cmill_enqueue_centring(session, shard, params);
    for (const uint32_t rows = params.rows; params.first_row < rows;
         params.first_row += params.rows) {
        params.rows =
            (uint32_t)min_u64(rows - params.first_row, scores->size / score_row_size(session));
        cmill_queue_multiply(session->queue,
                             (gpu_product){vectors_of(slot), centred, scores, params.first_row,
                                           params.rows, params.entry_count, params.width});
        const gpu_launch ranking = {
            &cmill_assign_rank_scores_gpu,
            groups_for(session, (uint64_t)params.rows * THREADS_PER_SCORE_ROW),
            .buffers = {scores, buffers[RADII], centred, buffers[FOURS]}};
        cmill_queue_launch(session->queue, ranking, &params, sizeof params);
    }
}

void cmill_scoring_queue(const assignment *self, const gpu_session *session, gpu_slot *slot,
                         uint64_t rows) {
    slot->multiplied =
        session->workspace[SCORES] && !cmill_queue_product_was_refused(session->queue);
    for (size_t shard = 0; shard < session->shards->count; shard++)
        (slot->multiplied ? queue_products : queue_fused)(
            session, slot, shard, params_for_shard(self, session, shard, rows));
    cmill_queue_download(session->queue, slot->buffers[RADII], rows * sizeof(float));
    cmill_queue_download(session->queue, slot->buffers[FOURS], rows * sizeof(struct best_four));
}
