/* Names the buffers of an assignment on a GPU, and has the functions that all of its methods of
 * scoring share. */
#ifndef CMILL_ASSIGN_GPU_BUFFERS_H
#define CMILL_ASSIGN_GPU_BUFFERS_H

#include "assign/assignment.h"
#include "assign/gpu_layout.h"
#include "scheduler/gpu_work.h"

/* The buffers of a slot. Each launch in flight has a slot of its own. */
enum {
    STAGED_ROWS,  /* as float16 if they are stored so, and otherwise as float32 */
    WIDENED_ROWS, /* the same rows as float32, if they were staged as float16 */
    RADII,        /* each row's factor of the error bound (R in plain_bound.h) */
    BEST_FOURS,   /* a struct best_four for each row */
    /* The rest are used only by the tensor screen, and are described in tensor/layout.h. */
    ROW_FRAGMENTS,
    BEST_TWOS,
    REDO_LIST,
    SLICE_FOURS,
    WINNERS,
    PACKED, /* only for a sink that takes packed residuals */
    SLOT_BUFFERS
};

/* The buffers of the session's workspace, which all of its launches share. */
enum {
    TABLES,             /* the codebook's centre, followed by any cutoffs of the sink */
    CENTRED,            /* the output of centre.gpu, for a matrix library or the tensor screen */
    SCORES,             /* the output of a matrix library */
    CENTROID_FRAGMENTS, /* the entries in float16, for the tensor screen */
    WHOLE_CODEBOOK,     /* all of the shards in one buffer, for the tensor screen */
    WORKSPACE_BUFFERS
};

static inline bool uploads_halves(const assignment *self) {
    return self->vectors->read_halves != NULL;
}

static inline size_t staged_row_size(const assignment *self) {
    return self->codebook->width * (uploads_halves(self) ? sizeof(uint16_t) : sizeof(float));
}

/* Returns the bytes of one packed residual, or 0 if the sink does not take packed residuals. */
static inline size_t packed_row_size(const assignment *self) {
    return self->sink->packing ? self->codebook->width * self->sink->packing->nbits / 8 : 0;
}

/* Returns the buffer from which the kernels read a slot's rows, in float32. */
static inline const gpu_memory *vectors_of(const gpu_slot *slot) {
    return slot->buffers[WIDENED_ROWS] ? slot->buffers[WIDENED_ROWS] : slot->buffers[STAGED_ROWS];
}

/* Returns the most bytes that one buffer of the workspace may take. That is a quarter of what is
 * left of the budget or of the device's memory, whichever is less. */
static inline uint64_t workspace_allowance(const gpu_session *session, uint64_t held) {
    const uint64_t budget = session->context->budget;
    return min_u64(budget - min_u64(budget, held), cmill_queue_free_memory(session->queue)) / 4;
}

/* Allocates the workspace's buffers whose sizes are not 0, and adds the sizes to *held. If the
 * device has no room for one of them, it allocates none, clears *has_room and succeeds. */
cmill_status cmill_workspace_allocate(gpu_session *session, const uint64_t sizes[WORKSPACE_BUFFERS],
                                      uint64_t *held, bool *has_room);

/* Allocates TABLES and queues its upload. */
cmill_status cmill_workspace_upload_tables(const assignment *self, gpu_session *session);

/* Queues the launch that centres a shard's entries and writes them to CENTRED. */
void cmill_enqueue_centring(const gpu_session *session, size_t shard, struct assign_params params);

/* Returns the parameters of a launch that scores `rows` rows against one shard. */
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
