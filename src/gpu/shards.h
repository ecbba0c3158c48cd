/* An array that stays on a GPU between calls, in as many buffers as it needs. */
#ifndef CMILL_GPU_SHARDS_H
#define CMILL_GPU_SHARDS_H

#include "gpu/queue.h"

#include <stdatomic.h>

typedef struct {
    uint64_t items, item_size;
    uint64_t max_shard_size; /* bytes; the device may allow less */
    uint64_t max_shards;
    const char *name; /* for messages */
} shard_plan;

typedef struct {
    atomic_int users;
    gpu_queue *queue;
    uint64_t items, item_size, shard_items;
    size_t count;
    gpu_memory *buffers[];
} gpu_shards;

/* CMILL_ERROR_TOO_LARGE, with the reason, if the device cannot hold the array. */
cmill_status cmill_shards_allocate(gpu_queue *queue, const shard_plan *plan, gpu_shards **shards,
                                   const gpu_waiter *waiter);

/* `shards` may be NULL. */
void cmill_shards_release(gpu_shards *shards);

/* How many of `count` items from `first` on lie in one shard. */
static inline uint64_t items_in_one_shard(const gpu_shards *shards, uint64_t first,
                                          uint64_t count) {
    return min_u64(count, shards->shard_items - first % shards->shard_items);
}

/* Queue copies between items of one shard and a buffer, in which they lie from item `at` on. */
void cmill_shards_write(const gpu_shards *shards, uint64_t first, uint64_t count,
                        const gpu_memory *from, uint64_t at);
void cmill_shards_read(const gpu_shards *shards, uint64_t first, uint64_t count,
                       const gpu_memory *to, uint64_t at);

/* A handle's copies of its array, one for each device. Calls on any thread share them. */
typedef struct {
    os_mutex lock;
    gpu_shards *copies[MAX_DEVICES];
    os_mutex uploading; /* held while a copy is made, and guards the rest */
    uint64_t no_room;   /* a bit for each device that could not hold one */
} gpu_copies;

/* NULL if memory ran out. */
gpu_copies *cmill_copies_create(void);

/* The copy on a device, for the caller to release; or NULL. One on a failed queue is dropped. */
gpu_shards *cmill_copies_find(gpu_copies *copies, uint32_t device);

/* Takes over the caller's hold on `shards`, which may be NULL. */
void cmill_copies_replace(gpu_copies *copies, uint32_t device, gpu_shards *shards);

/* For a new copy: keeps it if `status`, that of filling it, is CMILL_OK, and else releases it.
 * Returns `status`. */
cmill_status cmill_copies_keep_if(gpu_copies *copies, gpu_shards *shards, cmill_status status);

/* A bit for each device that has a copy. */
uint64_t cmill_copies_devices(gpu_copies *copies);

/* `copies` may be NULL. */
void cmill_copies_destroy(gpu_copies *copies);

#endif
