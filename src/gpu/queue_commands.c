/* What a link's thread does for each command, and how it goes on when the driver refuses one. */
#include "gpu/queue_state.h"

#include <stdlib.h>

static cmill_status load_kernel(gpu_link *link, loaded_kernel *loaded, cmill_error *error) {
    const gpu_backend *backend = link->runtime->backend;
    for (loaded->group = link->traits.group;; loaded->group /= 2) {
        const cmill_status status =
            backend->load(link->device, loaded->kernel, loaded->group, &loaded->program, error);
        if (status != GPU_REFUSED) return status;
        if (loaded->group == SMALLEST_GROUP) return CMILL_ERROR_DEVICE;
        backend->unload(link->device, loaded->program);
        loaded->program = NULL;
    }
}

static cmill_status launch_kernel(gpu_link *link, const gpu_launch *launch, cmill_error *error) {
    const gpu_backend *backend = link->runtime->backend;
    if (link->uses_ring && launch->kernel->ring_fatbin)
        return backend->post(link->device, launch, error);
    size_t i = 0;
    while (i < MAX_KERNELS && link->loaded[i].kernel && link->loaded[i].kernel != launch->kernel)
        i++;
    if (i == MAX_KERNELS) return FAIL(error, CMILL_ERROR_DEVICE, "too many kernels were loaded");
    if (!link->loaded[i].kernel) {
        link->loaded[i].kernel = launch->kernel;
        TRY(load_kernel(link, &link->loaded[i], error));
    }
    gpu_launch regrouped = *launch;
    regrouped.groups *= link->traits.group / link->loaded[i].group;
    for (size_t k = 0; k < MAX_KERNEL_BUFFERS; k++)
        if (launch->uploads[k])
            TRY(backend->upload(link->device, launch->buffers[k], launch->uploads[k], error));
    TRY(backend->launch(link->device, link->loaded[i].program, &regrouped, error));
    for (size_t k = 0; k < MAX_KERNEL_BUFFERS; k++)
        if (launch->downloads[k])
            TRY(backend->download(link->device, launch->buffers[k], launch->downloads[k], error));
    return CMILL_OK;
}

static void warn_of_products(gpu_link *link, const cmill_error *reason) {
    pthread_mutex_lock(&link->lock);
    cmill_error_format(&link->warnings[PRODUCTS],
                       "%.700s; going on with the fused kernel, as with sgemm=0", reason->message);
    pthread_mutex_unlock(&link->lock);
}

void cmill_link_notice_refused_ring(gpu_link *link) {
    if (!link->uses_ring || !link->device || link->driver_failed) return;
    const char *reason = link->runtime->backend->ring_refusal(link->device);
    if (!reason) return;
    link->uses_ring = false;
    pthread_mutex_lock(&link->lock);
    cmill_error_format(
        &link->warnings[RING],
        "the resident kernel was refused: %.700s; going on with ordinary launches, as with ring=0",
        reason);
    pthread_mutex_unlock(&link->lock);
}

static cmill_status find_multiply(gpu_link *link, cmill_error *error) {
    if (link->multiplies != NOT_SOUGHT) return CMILL_OK;
    const cmill_status status = link->runtime->backend->find_multiply(link->device, error);
    link->multiplies = status == CMILL_OK ? LIBRARY_READY : NO_LIBRARY;
    if (status != GPU_REFUSED) return status;
    if (!atomic_exchange(&link->runtime->told_of_missing_library, true))
        warn_of_products(link, error);
    return CMILL_OK;
}

static cmill_status multiply(gpu_link *link, const gpu_product *product, cmill_error *error) {
    if (link->multiplies == PRODUCT_REFUSED) return CMILL_OK;
    const cmill_status status = link->runtime->backend->multiply(link->device, product, error);
    if (status != GPU_REFUSED) return status;
    link->multiplies = PRODUCT_REFUSED;
    warn_of_products(link, error);
    return CMILL_OK;
}

static void measure_memory(gpu_link *link) {
    const gpu_backend *backend = link->runtime->backend;
    if (!backend->free_memory) return;
    const uint64_t total = link->traits.info->memory;
    link->capacity =
        min_u64(min_u64(backend->free_memory(link->device), total) + link->held, total);
}

static cmill_status allocate_buffer(gpu_link *link, link_buffer *buffer, cmill_error *error) {
    const cmill_status status =
        link->runtime->backend->allocate(link->device, &buffer->memory, error);
    if (buffer->memory.native) link->held += buffer->memory.size;
    buffer->refused = status == CMILL_ERROR_TOO_LARGE;
    return buffer->refused ? CMILL_OK : status;
}

static void free_buffer(gpu_link *link, link_buffer *buffer) {
    if (buffer->memory.native) {
        link->held -= buffer->memory.size;
        link->runtime->backend->release(link->device, &buffer->memory);
    }
    if (buffer->loan.on_return) buffer->loan.on_return(buffer->loan.state);
    free(buffer);
}

cmill_status cmill_link_execute(gpu_link *link, const command *next, cmill_error *error) {
    const gpu_backend *backend = link->runtime->backend;
    switch (next->kind) {
    case OPEN:
        TRY(backend->open(link->runtime->listing.runtime, link->traits.info, &link->device, error));
        if (!link->fetch_size || !backend->set_fetch_size) return CMILL_OK;
        return backend->set_fetch_size(link->device, link->fetch_size, error);
    case MEASURE: measure_memory(link); return CMILL_OK;
    case ALLOCATE: return allocate_buffer(link, next->buffer, error);
    case BORROW:
        return backend->borrow(link->device, &next->buffer->memory, next->buffer->loan.foreign,
                               error);
    case FREE: free_buffer(link, next->buffer); return CMILL_OK;
    case UPLOAD: return backend->upload(link->device, next->copy.to, next->copy.size, error);
    case DOWNLOAD: return backend->download(link->device, next->copy.from, next->copy.size, error);
    case COPY: return backend->copy(link->device, &next->copy, error);
    case LAUNCH: return launch_kernel(link, &next->launch, error);
    case FIND_MULTIPLY: return find_multiply(link, error);
    case MULTIPLY: return multiply(link, &next->product, error);
    case FENCE: link->fences_placed++; return backend->fence(link->device, error);
    }
    return CMILL_OK;
}
