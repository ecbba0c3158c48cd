/* Uploads a codebook's entries to GPUs, in shards that are each small enough for one launch. */
#include "assign/gpu_codebook.h"

#include "assign/gpu_layout.h"
#include "scheduler/upload.h"

#include <string.h>

/* An entry is followed by its radius, and is padded so that the next starts on a 32-byte sector. */
size_t cmill_gpu_centroid_size(size_t width) {
    return round_up(width + 1, 8) * sizeof(float);
}

static size_t stride_of(const cmill_plaid_codebook *codebook) {
    return cmill_gpu_centroid_size(codebook->width) / sizeof(float);
}

static cmill_status stage_centroids(const void *state, const work_lease *part, void *to) {
    const cmill_plaid_codebook *codebook = state;
    const size_t width = codebook->width, stride = stride_of(codebook);
    float *centroid = memset(to, 0, part->count * stride * sizeof(float));
    for (size_t entry = part->first; entry < part->first + part->count;
         entry++, centroid += stride) {
        memcpy(centroid, codebook->centroids + codebook->codes[entry] * width,
               width * sizeof(float));
        centroid[width] = codebook->plain_radii[entry];
    }
    return CMILL_OK;
}

static cmill_status make_copy(api_call *gpu_call, gpu_queue *queue, const void *state) {
    const cmill_plaid_codebook *codebook = state;
    const uint64_t items = codebook->entry_count, item_size = stride_of(codebook) * sizeof(float);
    const uint64_t tiles = MAX_TILE_STEPS / divide_up(codebook->width, TILE_DEPTH);
    const uint64_t shard_size = min_u64(tiles * TILE_CENTROIDS * item_size,
                                        max_u64(gpu_call->context->tuning.shard, item_size));
    const gpu_waiter waiter = cmill_call_waiter(gpu_call, "allocating");
    gpu_shards *shards;
    const shard_plan plan = {.items = items,
                             .item_size = item_size,
                             .max_shard_size = shard_size,
                             .max_shards = UINT64_MAX,
                             .name = "the codebook"};
    TRY(cmill_shards_allocate(queue, &plan, &shards, &waiter));
    const shard_upload upload = {.shards = shards,
                                 .items = items,
                                 .stage = stage_centroids,
                                 .state = codebook,
                                 .held = items * item_size};
    return cmill_copies_keep_if(codebook->copies, shards, cmill_upload_run(gpu_call, &upload));
}

cmill_status cmill_codebook_ensure_uploaded(api_call *call, const cmill_plaid_codebook *codebook) {
    const per_gpu_task upload = {.name = "uploading centroids",
                                 .unit = "centroids",
                                 .total = codebook->entry_count,
                                 .run = make_copy,
                                 .state = codebook};
    return cmill_devices_ensure_uploaded(call, codebook->copies, &upload);
}
