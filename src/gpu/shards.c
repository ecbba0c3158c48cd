/* Allocates the shards of an array on a GPU, copies items in and out, and keeps a handle's copies
 * on the different GPUs. */
#include "gpu/shards.h"

#include "os/memory.h"
#include "os/resources.h"

#include <inttypes.h>
#include <stdlib.h>

static cmill_status check_room(gpu_queue *queue, const shard_plan *plan, uint64_t shard_size,
                               cmill_error *error) {
    const uint64_t size = plan->items * plan->item_size;
    uint64_t room = cmill_queue_free_memory(queue);
    /* An integrated GPU uses the host's memory, so a large array must also fit in what is available
     * there. */
    if (cmill_queue_traits(queue)->info->shares_host_memory && size > 16 * MIB)
        room = min_u64(room, cmill_available_memory(""));
    if (size > room)
        return FAIL(error, CMILL_ERROR_TOO_LARGE, "%s needs %s of memory but at most %s is free",
                    plan->name, cmill_size_text(size).text, cmill_size_text(room).text);
    if (shard_size < plan->item_size ||
        divide_up(plan->items, shard_size / plan->item_size) > plan->max_shards)
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%s needs %s of memory but must fit in %" PRIu64 " buffers of at most %s",
                    plan->name, cmill_size_text(size).text, plan->max_shards,
                    cmill_size_text(shard_size).text);
    return CMILL_OK;
}

cmill_status cmill_shards_allocate(gpu_queue *queue, const shard_plan *plan, gpu_shards **shards,
                                   const gpu_waiter *waiter) {
    *shards = NULL;
    const uint64_t shard_size =
        min_u64(plan->max_shard_size, cmill_queue_traits(queue)->info->largest_buffer);
    TRY(cmill_queue_measure_memory(queue, waiter));
    TRY(check_room(queue, plan, shard_size, waiter->error));
    const uint64_t shard_items = min_u64(plan->items, shard_size / plan->item_size);
    const size_t count = divide_up(plan->items, shard_items);
    gpu_shards *made = calloc(1, sizeof *made + count * sizeof(gpu_memory *));
    if (!made) return FAIL_MEMORY(waiter->error, plan->name);
    *made = (gpu_shards){.users = 1,
                         .queue = cmill_queue_retain(queue),
                         .items = plan->items,
                         .item_size = plan->item_size,
                         .shard_items = shard_items,
                         .count = count};
    for (size_t i = 0; i < count; i++) {
        const uint64_t items = min_u64(shard_items, plan->items - i * shard_items);
        const cmill_status status = cmill_queue_allocate(
            queue, items * plan->item_size, MEMORY_ON_DEVICE, &made->buffers[i], waiter);
        if (status == CMILL_OK) continue;
        cmill_shards_release(made);
        if (status != CMILL_ERROR_TOO_LARGE) return status;
        return FAIL(waiter->error, status, "%s needs %s of memory, which the driver refused",
                    plan->name, cmill_size_text(plan->items * plan->item_size).text);
    }
    *shards = made;
    return CMILL_OK;
}

void cmill_shards_release(gpu_shards *shards) {
    if (!shards || atomic_fetch_sub(&shards->users, 1) > 1) return;
    for (size_t i = 0; i < shards->count; i++) cmill_queue_free(shards->queue, shards->buffers[i]);
    cmill_queue_release(shards->queue);
    free(shards);
}

void cmill_shards_write(const gpu_shards *shards, uint64_t first, uint64_t count,
                        const gpu_memory *from, uint64_t at) {
    cmill_queue_copy(shards->queue,
                     (gpu_copy){.to = shards->buffers[first / shards->shard_items],
                                .to_offset = first % shards->shard_items * shards->item_size,
                                .from = from,
                                .from_offset = at * shards->item_size,
                                .size = count * shards->item_size});
}

void cmill_shards_read(const gpu_shards *shards, uint64_t first, uint64_t count,
                       const gpu_memory *to, uint64_t at) {
    cmill_queue_copy(shards->queue,
                     (gpu_copy){.from = shards->buffers[first / shards->shard_items],
                                .from_offset = first % shards->shard_items * shards->item_size,
                                .to = to,
                                .to_offset = at * shards->item_size,
                                .size = count * shards->item_size});
}

gpu_copies *cmill_copies_create(void) {
    gpu_copies *copies = malloc(sizeof *copies);
    if (copies) *copies = (gpu_copies){.lock = MUTEX_INITIALIZER, .uploading = MUTEX_INITIALIZER};
    return copies;
}

gpu_shards *cmill_copies_find(gpu_copies *copies, uint32_t device) {
    mutex_lock(&copies->lock);
    gpu_shards **copy = &copies->copies[device];
    if (*copy && cmill_queue_failure((*copy)->queue) != CMILL_OK) {
        cmill_shards_release(*copy);
        *copy = NULL;
    }
    gpu_shards *found = *copy;
    if (found) atomic_fetch_add(&found->users, 1);
    mutex_unlock(&copies->lock);
    return found;
}

void cmill_copies_replace(gpu_copies *copies, uint32_t device, gpu_shards *shards) {
    mutex_lock(&copies->lock);
    cmill_shards_release(copies->copies[device]);
    copies->copies[device] = shards;
    mutex_unlock(&copies->lock);
}

cmill_status cmill_copies_keep_if(gpu_copies *copies, gpu_shards *shards, cmill_status status) {
    if (status == CMILL_OK)
        cmill_copies_replace(copies, cmill_queue_traits(shards->queue)->device, shards);
    else
        cmill_shards_release(shards);
    return status;
}

uint64_t cmill_copies_devices(gpu_copies *copies) {
    uint64_t devices = 0;
    for (uint32_t device = 0; device < MAX_DEVICES; device++) {
        gpu_shards *copy = cmill_copies_find(copies, device);
        if (copy) devices |= (uint64_t)1 << device;
        cmill_shards_release(copy);
    }
    return devices;
}

void cmill_copies_destroy(gpu_copies *copies) {
    if (!copies) return;
    for (size_t device = 0; device < MAX_DEVICES; device++)
        cmill_shards_release(copies->copies[device]);
    mutex_destroy(&copies->lock);
    mutex_destroy(&copies->uploading);
    free(copies);
}
