/* What a queue's thread does for each command, and how it goes on when the driver refuses one. */
#include "gpu/queue_commands.h"

#include <stdlib.h>

/* Loads a kernel for groups of the queue's size, or for the largest smaller ones that the driver
 * accepts. */
static cmill_status load_kernel(gpu_queue *queue, loaded_kernel *loaded, cmill_error *error) {
    const gpu_backend *backend = queue->runtime->backend;
    for (loaded->group = queue->traits.group;; loaded->group /= 2) {
        const cmill_status status =
            backend->load(queue->device, loaded->kernel, loaded->group, &loaded->program, error);
        if (status != GPU_REFUSED) return status;
        if (loaded->group == SMALLEST_GROUP) return CMILL_ERROR_DEVICE;
        backend->unload(queue->device, loaded->program);
        loaded->program = NULL;
    }
}

/* Posts a launch to the ring if it can. Otherwise it queues the uploads, the launch and the
 * downloads, after loading the kernel if this is its first launch. */
static cmill_status launch_kernel(gpu_queue *queue, const gpu_launch *launch, cmill_error *error) {
    const gpu_backend *backend = queue->runtime->backend;
    if (queue->uses_ring && launch->kernel->ring_fatbin)
        return backend->post(queue->device, launch, error);
    size_t i = 0;
    while (i < MAX_KERNELS && queue->loaded[i].kernel && queue->loaded[i].kernel != launch->kernel)
        i++;
    if (i == MAX_KERNELS) return FAIL(error, CMILL_ERROR_DEVICE, "too many kernels were loaded");
    if (!queue->loaded[i].kernel) {
        queue->loaded[i].kernel = launch->kernel;
        TRY(load_kernel(queue, &queue->loaded[i], error));
    }
    gpu_launch regrouped = *launch;
    regrouped.groups *= queue->traits.group / queue->loaded[i].group;
    for (size_t k = 0; k < MAX_KERNEL_BUFFERS; k++)
        if (launch->uploads[k])
            TRY(backend->upload(queue->device, launch->buffers[k], launch->uploads[k], error));
    TRY(backend->launch(queue->device, queue->loaded[i].program, &regrouped, error));
    for (size_t k = 0; k < MAX_KERNEL_BUFFERS; k++)
        if (launch->downloads[k])
            TRY(backend->download(queue->device, launch->buffers[k], launch->downloads[k], error));
    return CMILL_OK;
}

static void warn_of_products(gpu_queue *queue, const cmill_error *reason) {
    mutex_lock(&queue->lock);
    cmill_error_format(&queue->warnings[PRODUCTS],
                       "%.700s; going on with the fused kernel, as with sgemm=0", reason->message);
    mutex_unlock(&queue->lock);
}

void cmill_queue_notice_refused_ring(gpu_queue *queue) {
    if (!queue->uses_ring || !queue->device || queue->driver_failed) return;
    const char *reason = queue->runtime->backend->ring_refusal(queue->device);
    if (!reason) return;
    queue->uses_ring = false;
    mutex_lock(&queue->lock);
    cmill_error_format(
        &queue->warnings[RING],
        "the resident kernel was refused: %.700s; going on with ordinary launches, as with ring=0",
        reason);
    mutex_unlock(&queue->lock);
}

static cmill_status find_multiply(gpu_queue *queue, cmill_error *error) {
    if (queue->multiplies != NOT_SOUGHT) return CMILL_OK;
    const cmill_status status = queue->runtime->backend->find_multiply(queue->device, error);
    queue->multiplies = status == CMILL_OK ? LIBRARY_READY : NO_LIBRARY;
    if (status != GPU_REFUSED) return status;
    if (!atomic_exchange(&queue->runtime->told_of_missing_library, true))
        warn_of_products(queue, error);
    return CMILL_OK;
}

static cmill_status multiply(gpu_queue *queue, const gpu_product *product, cmill_error *error) {
    if (queue->multiplies == PRODUCT_REFUSED) return CMILL_OK;
    const cmill_status status = queue->runtime->backend->multiply(queue->device, product, error);
    if (status != GPU_REFUSED) return status;
    queue->multiplies = PRODUCT_REFUSED;
    warn_of_products(queue, error);
    return CMILL_OK;
}

static void measure_memory(gpu_queue *queue) {
    const gpu_backend *backend = queue->runtime->backend;
    if (!backend->free_memory) return;
    const uint64_t total = queue->traits.info->memory;
    const uint64_t free_bytes = min_u64(backend->free_memory(queue->device), total);
    queue->capacity = min_u64(free_bytes + queue->held, total);
}

/* A lack of room is noted in the buffer, for the caller that waits for it. It does not fail the
 * queue. */
static cmill_status allocate_buffer(gpu_queue *queue, queue_buffer *buffer, cmill_error *error) {
    const cmill_status status =
        queue->runtime->backend->allocate(queue->device, &buffer->memory, error);
    if (buffer->memory.native) queue->held += buffer->memory.size;
    buffer->refused = status == CMILL_ERROR_TOO_LARGE;
    return buffer->refused ? CMILL_OK : status;
}

static void free_buffer(gpu_queue *queue, queue_buffer *buffer) {
    if (buffer->memory.native) {
        queue->held -= buffer->memory.size;
        queue->runtime->backend->release(queue->device, &buffer->memory);
    }
    if (buffer->loan.on_return) buffer->loan.on_return(buffer->loan.state);
    free(buffer);
}

cmill_status cmill_queue_execute(gpu_queue *queue, const command *next, cmill_error *error) {
    const gpu_backend *backend = queue->runtime->backend;
    switch (next->kind) {
    case OPEN:
        TRY(backend->open(queue->runtime->listing.runtime, queue->traits.info, &queue->device,
                          error));
        if (!queue->fetch_size || !backend->set_fetch_size) return CMILL_OK;
        return backend->set_fetch_size(queue->device, queue->fetch_size, error);
    case MEASURE: measure_memory(queue); return CMILL_OK;
    case ALLOCATE: return allocate_buffer(queue, next->buffer, error);
    case BORROW:
        return backend->borrow(queue->device, &next->buffer->memory, next->buffer->loan.foreign,
                               error);
    case FREE: free_buffer(queue, next->buffer); return CMILL_OK;
    case UPLOAD: return backend->upload(queue->device, next->copy.to, next->copy.size, error);
    case DOWNLOAD: return backend->download(queue->device, next->copy.from, next->copy.size, error);
    case COPY: return backend->copy(queue->device, &next->copy, error);
    case LAUNCH: return launch_kernel(queue, &next->launch, error);
    case FIND_MULTIPLY: return find_multiply(queue, error);
    case MULTIPLY: return multiply(queue, &next->product, error);
    case FENCE: queue->fences_placed++; return backend->fence(queue->device, error);
    }
    return CMILL_OK;
}
