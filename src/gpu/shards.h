/* An array that stays on a GPU between calls. A device limits the size of a buffer, so the array is
 * cut into shards, each of which is one buffer of whole items. */
#ifndef CMILL_GPU_SHARDS_H
#define CMILL_GPU_SHARDS_H

#include "gpu/queue.h"

#include <stdatomic.h>

/* What to allocate. */
typedef struct {
    uint64_t items, item_size;
    uint64_t max_shard_size; /* bytes; the device may allow less */
    uint64_t max_shards;
    const char *name; /* for messages */
} shard_plan;

typedef struct {
    atomic_int users;
    gpu_queue *queue;
    uint64_t items, item_size;
    uint64_t shard_items; /* items in each shard but the last, which may have fewer */
    size_t count;
    gpu_memory *buffers[];
} gpu_shards;

/* Allocates the shards of an array, with one reference. Returns CMILL_ERROR_TOO_LARGE, with the
 * reason, if the device cannot hold it. */
cmill_status cmill_shards_allocate(gpu_queue *queue, const shard_plan *plan, gpu_shards **shards,
                                   const gpu_waiter *waiter);

/* Drops a reference, and frees the buffers with the last one. `shards` may be NULL. */
void cmill_shards_release(gpu_shards *shards);

/* Returns how many of `count` items from `first` on lie in the same shard as the first. */
static inline uint64_t items_in_one_shard(const gpu_shards *shards, uint64_t first,
                                          uint64_t count) {
    return min_u64(count, shards->shard_items - first % shards->shard_items);
}

/* These queue a copy on the device, into or out of the array's `count` items from `first` on, which
 * must lie in one shard. In the other buffer the items start at item `at`. */
void cmill_shards_write(const gpu_shards *shards, uint64_t first, uint64_t count,
                        const gpu_memory *from, uint64_t at);
void cmill_shards_read(const gpu_shards *shards, uint64_t first, uint64_t count,
                       const gpu_memory *to, uint64_t at);

/* The copies of one array that its handle keeps on the GPUs. There is at most one on each. Calls on
 * any thread share them. */
typedef struct {
    os_mutex lock; /* guards `copies` */
    gpu_shards *copies[MAX_DEVICES];
    os_mutex uploading; /* held while copies are being made; it guards `no_room` */
    uint64_t no_room;   /* a bit for each device that could not hold one */
} gpu_copies;

/* Creates an empty set of copies. Returns NULL if memory ran out. */
gpu_copies *cmill_copies_create(void);

/* Returns a reference to the copy on a device, which the caller must release, or NULL if there is
 * none. A copy whose queue has failed is dropped first. */
gpu_shards *cmill_copies_find(gpu_copies *copies, uint32_t device);

/* Makes `shards`, which may be NULL, the copy on a device. It takes over the caller's reference. */
void cmill_copies_replace(gpu_copies *copies, uint32_t device, gpu_shards *shards);

/* Keeps a new copy if `status`, the outcome of filling it, is CMILL_OK, and otherwise releases it.
 * Returns `status`. */
cmill_status cmill_copies_keep_if(gpu_copies *copies, gpu_shards *shards, cmill_status status);

/* Returns a bit for each device that has a copy. */
uint64_t cmill_copies_devices(gpu_copies *copies);

/* Releases every copy. `copies` may be NULL. */
void cmill_copies_destroy(gpu_copies *copies);

#endif
