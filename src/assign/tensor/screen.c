/* Allocates the buffers of the tensor screen, and queues its launches. Single letters are the
 * symbols of bound.h. */
#include "assign/tensor/screen.h"

#include "assign/tensor/bound.h"
#include "assign/tensor/layout.h"

extern const gpu_kernel cmill_assign_round_gpu, cmill_assign_screen_gpu, cmill_assign_refine_gpu,
    cmill_assign_redo_gpu, cmill_assign_merge_gpu, cmill_assign_winner_gpu, cmill_assign_pack_gpu;

enum {
    /* With more entries than this, redoing a launch's rows could take long enough to freeze a
     * display. */
    MAX_SCREENED_ENTRIES = 1 << 20,
    /* While the host fills one slot and the card works on another, two more are being copied. */
    SLOTS_IN_FLIGHT = 4,
    /* This gives about two groups to each multiprocessor of the largest cards. */
    MIN_REDO_GROUPS = 256,
    REDO_TILE_ROWS = LARGEST_GROUP / THREADS_PER_TILE_ROW,
    FRAGMENT_SIZE = sizeof(uint16_t) * BLOCK_VECTORS * STEP_ELEMENTS,
};

#define AS_ELEMENT(count) count,

/* Returns the smallest of the compiled numbers of steps that covers a width. */
static uint32_t count_steps(size_t width) {
    static const uint32_t counts[] = {SCREEN_STEP_COUNTS(AS_ELEMENT)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(counts) && width > (size_t)counts[i] * STEP_ELEMENTS) i++;
    return counts[i];
}

static struct screen_params params_for(const cmill_plaid_codebook *codebook, uint64_t rows) {
    const uint64_t blocks = divide_up(codebook->entry_count, BLOCK_VECTORS);
    return (struct screen_params){
        .rows = (uint32_t)rows,
        .width = (uint32_t)codebook->width,
        .steps = count_steps(codebook->width),
        .entry_count = (uint32_t)codebook->entry_count,
        .chunks = (uint32_t)divide_up(blocks, CHUNK_BLOCKS),
        .redo_groups = (uint32_t)max_u64(divide_up(rows, REDO_TILE_ROWS), MIN_REDO_GROUPS)};
}

bool cmill_screen_is_usable(const cmill_context *context, gpu_queue *queue, size_t width) {
    return context->tuning.tensor && width >= MIN_SCREENED_WIDTH && width <= MAX_SCREENED_WIDTH &&
           (context->running_test == &cmill_tensor_screen_test ||
            cmill_queue_has_passed(queue, &cmill_tensor_screen_test));
}

cmill_status cmill_screen_start(const assignment *self, gpu_session *session,
                                buffer_need needs[SLOT_BUFFERS], uint64_t *held) {
    const cmill_plaid_codebook *codebook = self->codebook;
    if (!cmill_screen_is_usable(session->context, session->queue, codebook->width) ||
        codebook->entry_count > MAX_SCREENED_ENTRIES)
        return CMILL_OK;
    const struct screen_params params = params_for(codebook, 0);
    const uint64_t block_size = (uint64_t)params.steps * FRAGMENT_SIZE;
    const uint64_t sizes[WORKSPACE_BUFFERS] = {
        [CENTRED] = codebook->entry_count * (codebook->width + 1) * sizeof(float),
        [CENTROID_FRAGMENTS] = divide_up(codebook->entry_count, BLOCK_VECTORS) * block_size,
        [WHOLE_CODEBOOK] = codebook->entry_count * session->shards->item_size};
    const uint64_t slice_fours_size =
        (uint64_t)MIN_REDO_GROUPS * REDO_TILE_ROWS * sizeof(struct best_four);
    if (sizes[CENTRED] + sizes[CENTROID_FRAGMENTS] + sizes[WHOLE_CODEBOOK] +
            SLOTS_IN_FLIGHT * slice_fours_size >
        2 * workspace_allowance(session, *held))
        return CMILL_OK;
    bool has_room;
    TRY(cmill_workspace_allocate(session, sizes, held, &has_room));
    if (!has_room) return CMILL_OK;

    needs[RADII] = (buffer_need){.per_grain = sizeof(float), .is_unstaged = true};
    needs[BEST_FOURS] = (buffer_need){.per_grain = sizeof(struct best_four), .is_unstaged = true};
    needs[ROW_FRAGMENTS] = (buffer_need){
        .fixed = block_size, .per_grain = block_size / BLOCK_VECTORS, .is_unstaged = true};
    needs[BEST_TWOS] = (buffer_need){
        .per_grain = sizeof(struct best_two) * params.chunks * BLOCK_QUADS, .is_unstaged = true};
    needs[REDO_LIST] = (buffer_need){
        .fixed = sizeof(uint32_t), .per_grain = sizeof(uint32_t), .is_unstaged = true};
    needs[SLICE_FOURS] = (buffer_need){
        .fixed = slice_fours_size, .per_grain = sizeof(struct best_four), .is_unstaged = true};
    /* The host uses the space after the winners for the codes. */
    needs[WINNERS] = (buffer_need){.per_grain = sizeof(struct row_winner) + sizeof(int64_t)};
    needs[PACKED] = (buffer_need){.per_grain = packed_row_size(self)};
    session->slot_count = SLOTS_IN_FLIGHT;
    session->methods = CMILL_METHOD_TENSOR;
    return CMILL_OK;
}

/* Returns the factor for the centroids (b): the power of two that brings the bound on their length
 * (Z) into [2^14, 2^15). */
static double centroid_scale(const cmill_plaid_codebook *codebook) {
    return ldexp(1, 14 - ilogb(longest_centred(codebook->largest_radius, codebook->width)));
}

static void queue_rounding(const gpu_session *session, struct screen_params params,
                           const gpu_memory *vectors, const gpu_memory *radii,
                           const gpu_memory *fragments) {
    const uint64_t lanes = divide_up(params.rows, BLOCK_VECTORS) * params.steps * WARP_LANES;
    const gpu_launch launch = {.kernel = &cmill_assign_round_gpu,
                               .groups = groups_for(session, lanes),
                               .buffers = {vectors, radii, fragments}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
}

void cmill_screen_prepare(const assignment *self, gpu_session *session) {
    const cmill_plaid_codebook *codebook = self->codebook;
    const gpu_shards *shards = session->shards;
    for (size_t shard = 0; shard < shards->count; shard++) {
        struct assign_params params = params_for_shard(self, session, shard, 0);
        params.first_centred = params.first_entry;
        params.centred_count = (uint32_t)codebook->entry_count;
        cmill_enqueue_centring(session, shard, params);
        cmill_shards_read(shards, params.first_entry, params.entry_count,
                          session->workspace[WHOLE_CODEBOOK], params.first_entry);
    }
    struct screen_params params = params_for(codebook, codebook->entry_count);
    params.scale = (float)centroid_scale(codebook);
    queue_rounding(session, params, session->workspace[CENTRED], session->slots->buffers[RADII],
                   session->workspace[CENTROID_FRAGMENTS]);
}

static void queue_packing(const assignment *self, const gpu_session *session, const gpu_slot *slot,
                          struct screen_params params) {
    const uint64_t size = (uint64_t)params.rows * packed_row_size(self);
    params.nbits = self->sink->packing->nbits;
    const gpu_launch launch = {.kernel = &cmill_assign_pack_gpu,
                               .groups = groups_for(session, size),
                               .buffers = {vectors_of(slot), session->workspace[WHOLE_CODEBOOK],
                                           session->workspace[TABLES], slot->buffers[WINNERS],
                                           slot->buffers[PACKED]}};
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
    cmill_queue_download(session->queue, slot->buffers[PACKED], round_up(size, 4));
}

void cmill_screen_queue(const assignment *self, const gpu_session *session, const gpu_slot *slot,
                        uint64_t rows) {
    const cmill_plaid_codebook *codebook = self->codebook;
    struct screen_params params = params_for(codebook, rows);
    params.stride = (uint32_t)(session->shards->item_size / sizeof(float));
    params.margin =
        (float)(2 * tensor_error(codebook->width, uploads_halves(self)) * centroid_scale(codebook) *
                longest_centred(codebook->largest_radius, codebook->width));
    gpu_memory *const *buffers = slot->buffers;
    const gpu_memory *vectors = vectors_of(slot), *centred = session->workspace[CENTRED];
    queue_rounding(session, params, vectors, buffers[RADII], buffers[ROW_FRAGMENTS]);

    const uint64_t warps = divide_up(rows, (uint64_t)WARP_BLOCKS(params.steps) * BLOCK_VECTORS);
    const gpu_launch launches[] = {
        {.kernel = &cmill_assign_screen_gpu,
         .groups = groups_for(session, warps * WARP_LANES) * params.chunks,
         .buffers = {buffers[ROW_FRAGMENTS], session->workspace[CENTROID_FRAGMENTS],
                     buffers[BEST_TWOS], buffers[REDO_LIST]}},
        {.kernel = &cmill_assign_refine_gpu,
         .groups = groups_for(session, rows * WARP_LANES),
         .buffers = {vectors, buffers[RADII], centred, buffers[BEST_TWOS], buffers[REDO_LIST],
                     buffers[BEST_FOURS]}},
        {.kernel = &cmill_assign_redo_gpu,
         .groups = params.redo_groups,
         .buffers = {vectors, buffers[RADII], centred, buffers[REDO_LIST], buffers[SLICE_FOURS]}},
        {.kernel = &cmill_assign_merge_gpu,
         .groups = groups_for(session, rows),
         .buffers = {buffers[REDO_LIST], buffers[SLICE_FOURS], buffers[BEST_FOURS]}},
        {.kernel = &cmill_assign_winner_gpu,
         .groups = groups_for(session, rows),
         .buffers = {vectors, buffers[RADII], session->workspace[WHOLE_CODEBOOK],
                     buffers[BEST_FOURS], buffers[WINNERS]}}};
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        cmill_queue_launch(session->queue, launches[i], &params, sizeof params);
    if (buffers[PACKED]) queue_packing(self, session, slot, params);
    cmill_queue_download(session->queue, buffers[WINNERS], rows * sizeof(struct row_winner));
}
