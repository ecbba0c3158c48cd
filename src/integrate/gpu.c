/* Integrates float32 samples on a GPU: launches sum.gpu for each lease, checks a sample of its
 * tiles, and adds their sums exactly. The host itself adds the end samples, and any tile whose
 * values are too large or too small for float32 to sum. */
#include "base/bytes.h"
#include "base/element.h"
#include "integrate/gpu_layout.h"
#include "integrate/shared_lines.h"
#include "scheduler/sample.h"

extern const gpu_kernel cmill_integrate_sum_gpu;

/* The indexes of a slot's buffers. */
enum { SAMPLES, TILES };
enum { GPU_TILE = THREADS_PER_TILE * SAMPLES_PER_THREAD, RANDOM_TILES_CHECKED = 8 };

#define TOLERANCE 1e-6
/* These are the float32 bit patterns of 2^100 and 2^-80. If a tile's largest sample lies between
 * them, its sum cannot overflow, and dropping its subnormal samples costs less than a thousandth of
 * the tolerance. */
#define TOO_LARGE_BITS (227U << 23)
#define TOO_SMALL_BITS (47U << 23)

_Static_assert(BLOCK_SAMPLES % GPU_TILE == 0 && BLOCK_SAMPLES % RULE_PERIOD == 0,
               "a launch must be whole tiles, and start a period of the weights");
_Static_assert(SMALLEST_GROUP % THREADS_PER_TILE == 0, "a tile must lie within one group");

static cmill_status start(const void *state, gpu_session *session) {
    (void)state;
    const buffer_need needs[] = {
        [SAMPLES] = {.per_grain = BLOCK_SAMPLES * sizeof(float)},
        [TILES] = {.per_grain = BLOCK_SAMPLES / GPU_TILE * sizeof(struct tile_sum)}};
    const launch_shape shape = {BLOCK_SAMPLES, session->context->tuning.launch, MIB};
    return cmill_session_allocate_buffers(session, shape, needs, COUNT_OF(needs), 0);
}

static cmill_status read_samples(const shared_lines *self, const work_lease *lease, float *to,
                                 uint64_t first, uint64_t count) {
    if (self->file) return read_from_file(self, lease->job, first, count, to, lease->error);
    cmill_elements_to_f32(
        to, self->memory + (self->offsets[lease->job] + (int64_t)first * self->layout.stride),
        CMILL_F32, self->layout.stride, count);
    return CMILL_OK;
}

/* Returns the position of the first end sample at or after `position`. The ends are the line's
 * first sample and its tail, which have weights of their own. */
static uint64_t next_end(const sample_layout *layout, uint64_t position) {
    return position == 0 ? 0 : max_u64(position, tail_start(layout));
}

/* Uploads a lease's samples, with zeros in place of the ends and as padding, and launches the
 * kernel. */
static cmill_status submit(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const shared_lines *self = state;
    const sample_layout *layout = &self->layout;
    const uint64_t first = lease->first, count = lease->count;
    const uint64_t tiles = divide_up(count, GPU_TILE);
    const uint64_t padded = tiles * GPU_TILE;
    float *samples = slot->buffers[SAMPLES]->host;
    TRY(read_samples(self, lease, samples, first, count));
    memset(samples + count, 0, (padded - count) * sizeof *samples);
    for (uint64_t end = next_end(layout, first); end < first + count;
         end = next_end(layout, end + 1))
        samples[end - first] = 0;

    const rule_weights weights = cmill_rule_weights(layout->rule, layout->count);
    struct integrate_params params = {.tiles = (uint32_t)tiles};
    for (uint32_t i = 0; i < RULE_PERIOD; i++)
        params.weights |= (uint32_t)weights.inner[i] << i * WEIGHT_BITS;
    const gpu_launch launch = {.kernel = &cmill_integrate_sum_gpu,
                               .groups = groups_for(session, tiles * THREADS_PER_TILE),
                               .buffers = {slot->buffers[SAMPLES], slot->buffers[TILES]}};
    cmill_queue_upload(session->queue, slot->buffers[SAMPLES], padded * sizeof *samples);
    cmill_queue_launch(session->queue, launch, &params, sizeof params);
    cmill_queue_download(session->queue, slot->buffers[TILES], tiles * sizeof(struct tile_sum));
    return CMILL_OK;
}

/* The samples of a launch, and the sums that the GPU returned for their tiles. */
typedef struct {
    const sample_layout *layout;
    rule_weights weights;
    const float *samples;
    const struct tile_sum *sums;
    uint64_t first, count;
} tiled_samples;

static bool suits_float32(struct tile_sum tile) {
    return tile.largest == 0 || (tile.largest >= TOO_SMALL_BITS && tile.largest < TOO_LARGE_BITS);
}

typedef struct {
    double sum, magnitude;
    uint32_t largest;
} recomputed_tile;

static recomputed_tile recompute(const tiled_samples *tiled, uint64_t tile) {
    recomputed_tile result = {0};
    for (uint64_t i = tile * GPU_TILE; i < (tile + 1) * GPU_TILE; i++) {
        const double term = (double)tiled->samples[i] * tiled->weights.inner[i % RULE_PERIOD];
        result.sum += term;
        result.magnitude += fabs(term);
        result.largest =
            (uint32_t)max_u64(result.largest, load_le32(&tiled->samples[i]) & INT32_MAX);
    }
    return result;
}

static cmill_status check_tile(const tiled_samples *tiled, uint64_t tile, cmill_error *error) {
    const struct tile_sum claim = tiled->sums[tile];
    const recomputed_tile truth = recompute(tiled, tile);
    const bool is_right =
        claim.largest == truth.largest &&
        (!suits_float32(claim) || fabs(claim.sum - truth.sum) <= TOLERANCE * truth.magnitude);
    return is_right ? CMILL_OK : FAIL_GPU_ANSWER(error, "partial sum");
}

/* Adds a tile's sum to the total. It uses the GPU's sum if float32 suits the tile, and otherwise
 * recomputes it. */
static cmill_status add_tile(weighted_sum *total, const tiled_samples *tiled, uint64_t tile,
                             cmill_error *error) {
    const struct tile_sum claim = tiled->sums[tile];
    if (suits_float32(claim) && !isfinite(claim.sum)) return FAIL_GPU_ANSWER(error, "partial sum");
    const double sum = suits_float32(claim) ? claim.sum : recompute(tiled, tile).sum;
    if (isfinite(sum)) {
        cmill_exact_sum_add(&total->from_gpus, sum);
        return CMILL_OK;
    }
    /* The tile has a NaN or an infinity, so its finite samples cannot affect the result. */
    const uint64_t end = min_u64((tile + 1) * GPU_TILE, tiled->count);
    for (uint64_t i = tile * GPU_TILE; i < end; i++)
        if (!isfinite(tiled->samples[i]))
            cmill_weighted_sum_add_one(total, tiled->layout, tiled->samples[i], tiled->first + i);
    return CMILL_OK;
}

static cmill_status finish(const void *state, gpu_session *session, gpu_slot *slot,
                           work_lease *lease) {
    const shared_lines *self = state;
    const sample_layout *layout = &self->layout;
    const tiled_samples tiled = {.layout = layout,
                                 .weights = cmill_rule_weights(layout->rule, layout->count),
                                 .samples = slot->buffers[SAMPLES]->host,
                                 .sums = slot->buffers[TILES]->host,
                                 .first = lease->first,
                                 .count = lease->count};
    weighted_sum *total = &((integration_scratch *)lease->scratch)->total;
    cmill_weighted_sum_clear(total);
    const uint64_t tiles = divide_up(lease->count, GPU_TILE);
    check_sample sample = start_sample(session, tiles, RANDOM_TILES_CHECKED);
    for (uint64_t tile = 0; tile < tiles; tile++) {
        if (is_sampled(&sample, tile)) TRY(check_tile(&tiled, tile, lease->error));
        TRY(add_tile(total, &tiled, tile, lease->error));
    }
    for (uint64_t end = next_end(layout, lease->first); end < lease->first + lease->count;
         end = next_end(layout, end + 1)) {
        float value;
        TRY(read_samples(self, lease, &value, end, 1));
        cmill_weighted_sum_add_one(total, layout, value, end);
    }
    return CMILL_OK;
}

const gpu_work cmill_integrate_gpu_work = {
    .start = start, .submit = submit, .finish = finish, .is_revocable = false};
