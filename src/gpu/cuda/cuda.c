/* The CUDA back end, which uses the driver API. Each open device has streams for ordinary work
 * (streams.h), and a ring for launches that a resident kernel runs (ring.h). The two never have
 * work at the same time. */
#include "gpu/backend.h"

#ifndef HAVE_CUDA

const gpu_backend cmill_cuda_backend = {
    .name = "cuda",
    .why_absent = "this build has no CUDA; use opencl, or install nvcc and build again"};

#else

#include "gpu/cuda/cublas.h"
#include "gpu/cuda/ring.h"
#include "gpu/cuda/streams.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const cuda_api *cu;
    CUdevice id;
    CUcontext context; /* the primary one, which cuBLAS and the rest of the process share */
    cuda_streams streams;
    cuda_ring ring;
    uint64_t ring_jobs_before[MAX_FENCES]; /* ring jobs posted before each fence */
    cuda_blas *blas;
    bool shares_host_memory;
} cuda_device;

typedef struct {
    CUmodule module;
    CUfunction function;
} cuda_program;

static void forget(gpu_listing *listing) {
    free(listing->runtime);
}

static cmill_status open_device(void *runtime, const gpu_info *info, void **device,
                                cmill_error *error) {
    cuda_device *self = calloc(1, sizeof *self);
    *device = self;
    if (!self) return FAIL_MEMORY(error, "a device");
    const cuda_api *cu = runtime;
    self->cu = cu;
    self->id = (CUdevice)(intptr_t)info->native;
    self->ring.cu = cu;
    self->ring.device = self->id;
    self->shares_host_memory = info->shares_host_memory;
    TRY(CUDA_CALL(cuDevicePrimaryCtxRetain, &self->context, self->id));
    TRY(CUDA_CALL(cuCtxSetCurrent, self->context));
    return cmill_streams_open(&self->streams, cu, error);
}

/* The limit belongs to the primary context, so it holds for all of the process's use of the card.
 * It is only a hint, so a card that has no such limit goes on without it. */
static cmill_status set_fetch_size(void *device, uint32_t bytes, cmill_error *error) {
    const cuda_api *cu = ((const cuda_device *)device)->cu;
    const CUresult code = cu->cuCtxSetLimit(CU_LIMIT_MAX_L2_FETCH_GRANULARITY, bytes);
    if (code == CUDA_ERROR_UNSUPPORTED_LIMIT) return CMILL_OK;
    return cmill_cuda_check(cu, code, "cuCtxSetLimit", error);
}

/* Waits for all work, before something that it may use is freed. Any work that is still running has
 * failed or is not wanted, so errors are ignored. */
static void wait_until_idle(cuda_device *self) {
    cmill_ring_stop(&self->ring, NULL);
    cmill_streams_synchronize(&self->streams);
}

static void close_device(void *device) {
    cuda_device *self = device;
    cmill_ring_close(&self->ring);
    cmill_streams_synchronize(&self->streams);
    cmill_cublas_close(self->blas);
    cmill_streams_close(&self->streams);
    if (self->context) self->cu->cuDevicePrimaryCtxRelease(self->id);
    free(self);
}

static cmill_status load_program(const cuda_api *cu, const gpu_kernel *kernel,
                                 cuda_program *program, cmill_error *error) {
    TRY(CUDA_CALL(cuModuleLoadData, &program->module, kernel->fatbin));
    return CUDA_CALL(cuModuleGetFunction, &program->function, program->module, kernel->name);
}

static cmill_status queue_launch(cuda_device *self, const cuda_program *program,
                                 const gpu_launch *launch, cmill_error *error) {
    const cuda_api *cu = self->cu;
    TRY(cmill_streams_claim(&self->streams, launch->buffers, launch->kernel->buffer_count, error));
    void *arguments[1 + MAX_KERNEL_BUFFERS] = {(void *)launch->params};
    for (size_t i = 0; i < launch->kernel->buffer_count; i++)
        arguments[1 + i] = &((cuda_buffer *)launch->buffers[i]->native)->on_device;
    return CUDA_CALL(cuLaunchKernel, program->function, launch->groups, 1, 1, LARGEST_GROUP, 1, 1,
                     0, kernel_stream(&self->streams), arguments, NULL);
}

/* Runs a posted launch as an ordinary one. It waits for the launch, because the fence that should
 * cover it may have been placed already. */
static cmill_status run_without_ring(cuda_device *self, cuda_program *program,
                                     const gpu_launch *launch, cmill_error *error) {
    TRY(load_program(self->cu, launch->kernel, program, error));
    for (size_t i = 0; i < MAX_KERNEL_BUFFERS; i++)
        if (launch->uploads[i])
            TRY(cmill_streams_upload(&self->streams, launch->buffers[i], launch->uploads[i],
                                     error));
    TRY(queue_launch(self, program, launch, error));
    for (size_t i = 0; i < MAX_KERNEL_BUFFERS; i++)
        if (launch->downloads[i])
            TRY(cmill_streams_download(&self->streams, launch->buffers[i], launch->downloads[i],
                                       error));
    return cmill_streams_drain(&self->streams, error);
}

/* If the driver has refused the ring, this runs the jobs that were posted to it. That blocks, but
 * it happens only once, and only for a few jobs. */
static cmill_status finish_refused_jobs(cuda_device *self, cmill_error *error) {
    for (;;) {
        const gpu_launch *launch = cmill_ring_take_back(&self->ring);
        if (!launch) return CMILL_OK;
        cuda_program program = {0};
        const cmill_status status = run_without_ring(self, &program, launch, error);
        cmill_streams_synchronize(&self->streams);
        if (program.module) self->cu->cuModuleUnload(program.module);
        TRY(status);
    }
}

/* Waits until every posted launch is done and the resident kernel has exited. This must come before
 * any other work. */
static cmill_status stop_ring(cuda_device *self, cmill_error *error) {
    TRY(cmill_ring_stop(&self->ring, error));
    return finish_refused_jobs(self, error);
}

static cmill_status load(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error) {
    (void)group;
    cuda_device *self = device;
    TRY(stop_ring(self, error));
    *program = calloc(1, sizeof(cuda_program));
    if (!*program) return FAIL_MEMORY(error, "a kernel");
    return load_program(self->cu, kernel, *program, error);
}

static void unload(void *device, void *program) {
    cuda_device *self = device;
    cuda_program *made = program;
    wait_until_idle(self);
    if (made->module) self->cu->cuModuleUnload(made->module);
    free(made);
}

static cmill_status allocate(void *device, gpu_memory *memory, cmill_error *error) {
    cuda_device *self = device;
    const cuda_api *cu = self->cu;
    TRY(stop_ring(self, error));
    cuda_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return FAIL_MEMORY(error, "a buffer");
    memory->native = buffer;
    CUresult code = cu->cuMemAlloc(&buffer->on_device, memory->size);
    if (code == CUDA_SUCCESS && memory->kind == MEMORY_STAGED)
        code = cu->cuMemHostAlloc(&memory->host, memory->size, CU_MEMHOSTALLOC_DEVICEMAP);
    if (code == CUDA_ERROR_OUT_OF_MEMORY) return CMILL_ERROR_TOO_LARGE;
    TRY(cmill_cuda_check(cu, code, "allocating a buffer", error));
    if (!memory->host) return CMILL_OK;
    return CUDA_CALL(cuMemHostGetDevicePointer, &buffer->mapped_host, memory->host, 0);
}

static cmill_status borrow(void *device, gpu_memory *memory, foreign_memory foreign,
                           cmill_error *error) {
    cuda_device *self = device;
    TRY(stop_ring(self, error));
    cuda_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return FAIL_MEMORY(error, "a buffer");
    memory->native = buffer;
    buffer->on_device = (CUdeviceptr)foreign.address;
    return cmill_streams_follow(&self->streams, foreign.queue ? foreign.queue : CU_STREAM_LEGACY,
                                error);
}

static void withdraw(void *device, const gpu_memory *memory) {
    cmill_ring_withdraw(&((cuda_device *)device)->ring, memory);
}

static void release(void *device, gpu_memory *memory) {
    cuda_device *self = device;
    withdraw(self, memory);
    wait_until_idle(self);
    if (device_address(memory) && memory->kind != MEMORY_BORROWED)
        self->cu->cuMemFree(device_address(memory));
    if (memory->host) self->cu->cuMemFreeHost(memory->host);
    free(memory->native);
}

static uint64_t free_memory(void *device) {
    const cuda_device *self = device;
    /* On an integrated GPU the driver may count the page cache as taken, though the system would
     * give that memory up. */
    if (self->shares_host_memory) return UINT64_MAX;
    size_t free_bytes, total;
    return self->cu->cuMemGetInfo(&free_bytes, &total) == CUDA_SUCCESS ? free_bytes : UINT64_MAX;
}

static cmill_status upload(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error) {
    cuda_device *self = device;
    TRY(stop_ring(self, error));
    return cmill_streams_upload(&self->streams, memory, size, error);
}

static cmill_status download(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error) {
    cuda_device *self = device;
    TRY(stop_ring(self, error));
    return cmill_streams_download(&self->streams, memory, size, error);
}

static cmill_status copy_between(void *device, const gpu_copy *copy, cmill_error *error) {
    cuda_device *self = device;
    const cuda_api *cu = self->cu;
    TRY(stop_ring(self, error));
    const gpu_memory *const buffers[] = {copy->to, copy->from};
    TRY(cmill_streams_claim(&self->streams, buffers, COUNT_OF(buffers), error));
    return CUDA_CALL(cuMemcpyDtoDAsync, device_address(copy->to) + copy->to_offset,
                     device_address(copy->from) + copy->from_offset, copy->size,
                     kernel_stream(&self->streams));
}

static cmill_status launch_kernel(void *device, void *program, const gpu_launch *launch,
                                  cmill_error *error) {
    TRY(stop_ring(device, error));
    return queue_launch(device, program, launch, error);
}

static cmill_status post(void *device, const gpu_launch *launch, cmill_error *error) {
    cuda_device *self = device;
    TRY(cmill_streams_drain(&self->streams, error));
    TRY(cmill_ring_post(&self->ring, launch, error));
    return finish_refused_jobs(self, error);
}

static const char *ring_refusal(void *device) {
    const cuda_device *self = device;
    return self->ring.was_refused ? self->ring.refusal.message : NULL;
}

/* cuBLAS also fails when the card itself has failed. So after a refusal this asks the driver, whose
 * error is then the true reason. */
static cmill_status blame_card_or_cublas(cuda_device *self, cmill_status status,
                                         cmill_error *error) {
    if (status == GPU_REFUSED) TRY(cmill_streams_drain(&self->streams, error));
    return status;
}

static cmill_status find_multiply(void *device, cmill_error *error) {
    cuda_device *self = device;
    const cuda_api *cu = self->cu;
    TRY(stop_ring(self, error));
    int version;
    TRY(CUDA_CALL(cuDriverGetVersion, &version));
    return blame_card_or_cublas(
        self, cmill_cublas_open(&self->blas, version, kernel_stream(&self->streams), error), error);
}

static cmill_status multiply(void *device, const gpu_product *product, cmill_error *error) {
    cuda_device *self = device;
    TRY(stop_ring(self, error));
    const gpu_memory *const buffers[] = {product->left, product->right, product->products};
    TRY(cmill_streams_claim(&self->streams, buffers, COUNT_OF(buffers), error));
    return blame_card_or_cublas(self, cmill_cublas_multiply(self->blas, product, error), error);
}

static cmill_status place_fence(void *device, cmill_error *error) {
    cuda_device *self = device;
    self->ring_jobs_before[self->streams.fences_placed % MAX_FENCES] = self->ring.posted;
    return cmill_streams_fence(&self->streams, error);
}

/* A fence has passed when both the ring and the streams have done all that came before it. */
static cmill_status poll_fence(void *device, bool *passed, cmill_error *error) {
    cuda_device *self = device;
    TRY(cmill_ring_collect(&self->ring, error));
    TRY(finish_refused_jobs(self, error));
    if (self->ring.collected < self->ring_jobs_before[self->streams.fences_passed % MAX_FENCES])
        return CMILL_OK;
    return cmill_streams_poll(&self->streams, passed, error);
}

const gpu_backend cmill_cuda_backend = {
    .name = "cuda",
    .hang_blocks_reopening = true,
    .per_thread_queue = CU_STREAM_PER_THREAD,
    .list = cmill_cuda_list,
    .forget = forget,
    .open = open_device,
    .close = close_device,
    .load = load,
    .unload = unload,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy_between,
    .launch = launch_kernel,
    .fence = place_fence,
    .poll = poll_fence,
    .borrow = borrow,
    .free_memory = free_memory,
    .set_fetch_size = set_fetch_size,
    .post = post,
    .withdraw = withdraw,
    .ring_refusal = ring_refusal,
    .find_multiply = find_multiply,
    .multiply = multiply,
};

#endif
