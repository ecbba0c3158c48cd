/* Finding each row's best four on a GPU: by the vendor's matrix library if the device has one, and
 * else by the fused kernel. Both stay within plain_bound.h, so the codes are the same. */
#ifndef CMILL_PLAID_GPU_SCORING_H
#define CMILL_PLAID_GPU_SCORING_H

#include "plaid/assignment.h"
#include "plaid/gpu_layout.h"
#include "search/gpu_work.h"

/* A slot's buffers. */
enum { VECTORS, RADII, CENTRE, FOURS, RESIDUALS, MARKS };

/* Chooses between the two, and adds the memory that this takes to *held. */
cmill_status cmill_scoring_start(const assignment *self, gpu_session *session, uint64_t *held);

/* Queues the work that fills FOURS. */
void cmill_scoring_queue(const assignment *self, const gpu_session *session, gpu_slot *slot,
                         uint64_t rows);

static inline struct plaid_params
params_for_shard(const assignment *self, const gpu_session *session, size_t shard, uint64_t rows) {
    const gpu_shards *shards = session->shards;
    const uint64_t first = shard * shards->shard_items;
    return (struct plaid_params){
        .rows = (uint32_t)rows,
        .width = (uint32_t)self->codebook->width,
        .stride = (uint32_t)(shards->item_size / sizeof(float)),
        .first_slot = (uint32_t)first,
        .slot_count = (uint32_t)items_in_one_shard(shards, first, shards->items - first),
        .scale = self->codebook->scale};
}

#endif
