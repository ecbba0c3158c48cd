/* The stand-in CUDA driver's functions that allocate, copy and fill memory. */
#include "cuda_state.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct allocation {
    uintptr_t address;
    size_t size;
    memory_place place;
    bool is_mapped;
    last_use last;
    struct allocation *next;
};

/* Returns the list's pointer to the allocation that holds a range, or its final NULL pointer if
 * there is none. The caller holds the lock. */
static struct allocation **find(uintptr_t address, size_t size, unsigned places) {
    struct allocation **link = &current_context->allocations;
    while (*link && !((*link)->place & places && address >= (*link)->address &&
                      address + size <= (*link)->address + (*link)->size))
        link = &(*link)->next;
    return link;
}

static struct allocation describe(uintptr_t address, size_t size, unsigned places) {
    pthread_mutex_lock(&current_context->lock);
    const struct allocation *found = *find(address, size, places);
    const struct allocation copy = found ? *found : (struct allocation){0};
    pthread_mutex_unlock(&current_context->lock);
    return copy;
}

bool is_allocated(uintptr_t address, size_t size, unsigned places) {
    return describe(address, size, places).size > 0;
}

last_use *last_use_of(uintptr_t address) {
    return &(*find(address, 1, ON_DEVICE | PINNED))->last;
}

/* The caller holds the lock. */
static uint64_t free_bytes(void) {
    const uint64_t used = current_context->allocated + (uint64_t)stand_in.taken_mib * MIB;
    return CUDA_DEVICE_MEMORY - min_u64(used, CUDA_DEVICE_MEMORY);
}

static CUresult allocate(struct allocation wanted, uintptr_t *address) {
    CHECK(begin_call());
    REQUIRE(wanted.size > 0, "an allocation needs a size");
    CHECK(require_no_resident_kernel("allocating may wait for a live resident kernel"));
    pthread_mutex_lock(&current_context->lock);
    void *memory = NULL;
    const uint64_t on_device = wanted.place == ON_DEVICE ? wanted.size : 0;
    const bool fits = on_device <= free_bytes();
    if ((fits || stand_in.spills) && posix_memalign(&memory, 256, wanted.size) == 0) {
        if (!fits) stand_in.spilled_allocations++;
        memset(memory, 0xa5, min_u64(wanted.size, MIB)); /* a card's new memory is not zeroed */
        wanted.address = (uintptr_t)memory;
        *address = wanted.address;
        wanted.next = current_context->allocations;
        current_context->allocations = memcpy(zeroed(sizeof wanted), &wanted, sizeof wanted);
        current_context->allocated += on_device;
        stand_in.allocations++;
        stand_in.live_objects++;
    }
    pthread_mutex_unlock(&current_context->lock);
    return memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult release(uintptr_t address, memory_place place) {
    const CUresult result = synchronise_device();
    REQUIRE(describe(address, 1, place).address == address, "only a live allocation can be freed");
    pthread_mutex_lock(&current_context->lock);
    struct allocation **link = find(address, 1, place), *freed = *link;
    if (freed) {
        *link = freed->next;
        if (place == ON_DEVICE) current_context->allocated -= freed->size;
    }
    pthread_mutex_unlock(&current_context->lock);
    free(freed);
    free((void *)address);
    stand_in.live_objects--;
    return result;
}

typedef struct {
    uintptr_t to, from;
    size_t size;
    unsigned word;
} transfer;

static void copy_now(void *payload) {
    const transfer *copy = payload;
    memcpy((void *)copy->to, (const void *)copy->from, copy->size);
    stand_in.finished_copies++;
}

static void download_now(void *payload) {
    while (stand_in.frozen_downloads) usleep(1000);
    copy_now(payload);
}

static void fill_now(void *payload) {
    const transfer *fill = payload;
    for (size_t i = 0; i < fill->size / sizeof fill->word; i++)
        ((unsigned *)fill->to)[i] = fill->word;
}

static CUresult queue_copy(transfer copy, memory_place to, memory_place from, CUstream stream) {
    CHECK(begin_queueing(stream));
    REQUIRE(is_allocated(copy.to, copy.size, to) && is_allocated(copy.from, copy.size, from),
            "a copy must lie within live allocations, pinned or of this device");
    CHECK(note_use(stream, copy.to));
    CHECK(note_use(stream, copy.from));
    queue_add(stream->queue, to == PINNED ? download_now : copy_now, &copy, sizeof copy);
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuMemGetInfo(size_t *free_memory, size_t *total) {
    CHECK(begin_call());
    pthread_mutex_lock(&current_context->lock);
    *free_memory = free_bytes();
    pthread_mutex_unlock(&current_context->lock);
    *total = CUDA_DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t size) {
    uintptr_t address = 0;
    CHECK(allocate((struct allocation){.size = size, .place = ON_DEVICE}, &address));
    *memory = address;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
    uintptr_t address = 0;
    CHECK(allocate((struct allocation){.size = size,
                                       .place = PINNED,
                                       .is_mapped = flags & CU_MEMHOSTALLOC_DEVICEMAP},
                   &address));
    *memory = (void *)address;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *mapped, void *memory, unsigned flags) {
    CHECK(begin_call());
    REQUIRE(flags == 0 && describe((uintptr_t)memory, 1, PINNED).is_mapped,
            "only mapped memory has a device pointer");
    *mapped = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr memory) {
    return release(memory, ON_DEVICE);
}

CUresult cuMemFreeHost(void *memory) {
    return release((uintptr_t)memory, PINNED);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    stand_in.uploaded_bytes += (long)size;
    return queue_copy((transfer){.to = to, .from = (uintptr_t)from, .size = size}, ON_DEVICE,
                      PINNED, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return queue_copy((transfer){.to = (uintptr_t)to, .from = from, .size = size}, PINNED,
                      ON_DEVICE, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return queue_copy((transfer){.to = to, .from = from, .size = size}, ON_DEVICE, ON_DEVICE,
                      stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream) {
    CHECK(begin_queueing(stream));
    const transfer fill = {.to = to, .size = count * sizeof word, .word = word};
    REQUIRE(is_allocated(to, fill.size, ON_DEVICE), "a fill must lie within a live allocation");
    CHECK(note_use(stream, to));
    queue_add(stream->queue, fill_now, &fill, sizeof fill);
    return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
