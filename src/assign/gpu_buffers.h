/* The buffers of an assignment on a GPU, and what its ways of scoring share. */
#ifndef CMILL_ASSIGN_GPU_BUFFERS_H
#define CMILL_ASSIGN_GPU_BUFFERS_H

#include "assign/assignment.h"
#include "assign/gpu_layout.h"
#include "scheduler/gpu_work.h"

/* A slot's buffers. */
enum {
    STAGED_ROWS,  /* as float16 if they are stored so, and otherwise as float32 */
    WIDENED_ROWS, /* only for float16 */
    RADII,
    FOURS,
    /* The rest are for the tensor screen. */
    ROW_FRAGMENTS,
    BEST_TWOS,
    REDO_LIST,
    SLICE_FOURS,
    WINNERS,
    PACKED, /* only for a sink that takes packed residuals */
    SLOT_BUFFERS
};

/* The session's workspace. */
enum {
    TABLES,             /* the centre, and then any cutoffs of the sink */
    CENTRED,            /* for a library's product, and for the screen */
    SCORES,             /* for a library's product */
    CENTROID_FRAGMENTS, /* for the screen */
    WHOLE_CODEBOOK,     /* for the screen: all the shards in one buffer */
    WORKSPACE_BUFFERS
};

static inline bool uploads_halves(const assignment *self) {
    return self->vectors->read_halves != NULL;
}

static inline size_t staged_row_size(const assignment *self) {
    return self->codebook->width * (uploads_halves(self) ? sizeof(uint16_t) : sizeof(float));
}

/* 0 unless the sink takes packed residuals. */
static inline size_t packed_row_size(const assignment *self) {
    return self->sink->packing ? self->codebook->width * self->sink->packing->nbits / 8 : 0;
}

/* The rows as the kernels read them, in float32. */
static inline const gpu_memory *vectors_of(const gpu_slot *slot) {
    return slot->buffers[WIDENED_ROWS] ? slot->buffers[WIDENED_ROWS] : slot->buffers[STAGED_ROWS];
}

/* What a buffer of the workspace may take: a quarter of what the budget and the device have left.
 */
static inline uint64_t workspace_allowance(const gpu_session *session, uint64_t held) {
    const uint64_t budget = session->context->budget;
    return min_u64(budget - min_u64(budget, held), cmill_queue_free_memory(session->queue)) / 4;
}

/* Allocates the workspace's buffers whose sizes are not 0, and adds them to *held. If the device
 * has no room for one, it allocates none. */
cmill_status cmill_workspace_allocate(gpu_session *session, const uint64_t sizes[WORKSPACE_BUFFERS],
                                      uint64_t *held, bool *has_room);

/* Allocates TABLES and queues its upload. */
cmill_status cmill_workspace_upload_tables(const assignment *self, gpu_session *session);

/* Queues the work that writes a shard into CENTRED. */
void cmill_enqueue_centring(const gpu_session *session, size_t shard, struct assign_params params);

static inline struct assign_params
params_for_shard(const assignment *self, const gpu_session *session, size_t shard, uint64_t rows) {
    const gpu_shards *shards = session->shards;
    const uint64_t first = shard * shards->shard_items;
    return (struct assign_params){
        .rows = (uint32_t)rows,
        .width = (uint32_t)self->codebook->width,
        .stride = (uint32_t)(shards->item_size / sizeof(float)),
        .first_entry = (uint32_t)first,
        .entry_count = (uint32_t)items_in_one_shard(shards, first, shards->items - first),
        .scale = self->codebook->scale};
}

#endif
