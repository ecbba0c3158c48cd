/* Keeps copies of a source's rows on the GPUs, for work such as k-means that passes over the same
 * rows many times. */
#ifndef CMILL_ASSIGN_RESIDENT_ROWS_H
#define CMILL_ASSIGN_RESIDENT_ROWS_H

#include "assign/gather.h"
#include "assign/row_source.h"
#include "gpu/shards.h"

struct resident_rows {
    cmill_type type; /* CMILL_F16 or CMILL_F32 */
    uint64_t width;
    gpu_shards *copies[MAX_DEVICES]; /* by device; NULL where there is none */
};

/* Uploads the rows to each of the call's cards that can use the tensor screen; slower cards would
 * gain nothing. A card must have room for them beside a codebook of this many centroids, which are
 * one element wider than the rows. `held` bytes already count against the budget. The caller must
 * release the copies even if this fails. */
cmill_status cmill_resident_rows_upload(api_call *call, const row_source *rows, size_t centroids,
                                        uint64_t held, resident_rows *resident);

/* Frees the copies. It may be called on a zeroed struct. */
void cmill_resident_rows_release(resident_rows *resident);

/* Returns the copy on a queue's card, or NULL if there is none. `resident` may be NULL. */
static inline const gpu_shards *resident_copy(const resident_rows *resident, gpu_queue *queue) {
    const gpu_shards *copy = resident ? resident->copies[cmill_queue_traits(queue)->device] : NULL;
    return copy && copy->queue == queue ? copy : NULL;
}

/* Describes the rows of a copy from `first` on. The matrix ends where the shard that holds `first`
 * ends. */
static inline gpu_matrix resident_matrix(const resident_rows *resident, const gpu_shards *copy,
                                         uint64_t first) {
    return (gpu_matrix){.buffer = copy->buffers[first / copy->shard_items],
                        .type = resident->type,
                        .offset = (int64_t)(first % copy->shard_items * copy->item_size),
                        .row_stride = (int64_t)copy->item_size,
                        .column_stride = (int64_t)cmill_element_size(resident->type),
                        .width = resident->width};
}

#endif
