/* The WebGPU back end, which uses wgpu-native.
 *
 * wgpu reports an error by a callback, during the call that caused it, and aborts the process if
 * the faulty commands are then submitted. So every submission first checks that there has been no
 * error.
 */
#include "gpu/backend.h"

#ifndef HAVE_WEBGPU

const gpu_backend cmill_webgpu_backend = {
    .name = "webgpu",
    .why_absent = "this build has no WebGPU; install wgpu-native's headers and glslang "
                  "(scripts/setup --runtimes) and build again"};

#else

#include "gpu/webgpu/api.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct webgpu_buffer {
    WGPUBuffer on_device;
    /* The host cannot map a buffer that kernels use, so downloads go through this one. The first
     * download creates it. */
    WGPUBuffer readable;

    /* These describe a download that is under way: where it goes, its size, how many fences were
     * placed before it, and whether it has arrived. */
    void *host;
    uint64_t size, fence;
    bool mapped;
    struct webgpu_buffer *next;
} webgpu_buffer;

typedef struct {
    const webgpu_api *api;
    const vulkan_view *vulkan;
    WGPUAdapter adapter;
    WGPUDevice device;
    WGPUQueue queue;
    WGPUBuffer params;        /* holds the parameters of each launch in turn */
    webgpu_buffer *downloads; /* a list of the buffers that have a download under way */
    /* A fence is reached when the device has done the work before it. It has passed only when the
     * downloads before it have been copied out too. */
    uint64_t fences_placed, fences_reached, fences_passed;
    bool failed, out_of_memory, is_lost;
    cmill_error failure;
} webgpu_device;

typedef struct {
    WGPUBindGroupLayout bindings;
    WGPUComputePipeline pipeline;
} webgpu_program;

/* Records a failure, unless there has been one already. wgpu's messages run over several indented
 * lines, so this joins them into one. */
static void note_failure(webgpu_device *self, WGPUStringView message) {
    if (self->failed) return;
    char line[400];
    size_t used = 0;
    for (size_t i = 0; i < view_length(message) && used < sizeof line; i++)
        if (!isspace((unsigned char)message.data[i]))
            line[used++] = message.data[i];
        else if (used > 0 && line[used - 1] != ' ')
            line[used++] = ' ';
    while (used > 0 && line[used - 1] == ' ') used--;
    cmill_error_format(&self->failure, "wgpu: %.*s", (int)used, line);
    self->failed = true;
    /* wgpu-native 27 reports some losses only as validation errors. */
    if (strstr(self->failure.message, "device is lost")) self->is_lost = true;
}

/* Returns the failure that a callback has recorded, if there is one. */
static cmill_status check(const webgpu_device *self, cmill_error *error) {
    if (!self->failed) return CMILL_OK;
    return FAIL(error, self->out_of_memory ? CMILL_ERROR_TOO_LARGE : CMILL_ERROR_DEVICE, "%s",
                self->failure.message);
}

/* ---- Callbacks ---- */

static void on_error(const WGPUDevice *device, WGPUErrorType type, WGPUStringView message,
                     void *state, void *unused) {
    (void)device;
    (void)unused;
    webgpu_device *self = state;
    if (!self->failed) self->out_of_memory = type == WGPUErrorType_OutOfMemory;
    note_failure(self, message);
}

static void on_loss(const WGPUDevice *device, WGPUDeviceLostReason reason, WGPUStringView message,
                    void *state, void *unused) {
    (void)device;
    (void)reason;
    (void)unused;
    ((webgpu_device *)state)->is_lost = true;
    note_failure(state, message);
}

static void on_open(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                    void *state, void *unused) {
    (void)unused;
    ((webgpu_device *)state)->device = device;
    if (status != WGPURequestDeviceStatus_Success) note_failure(state, message);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *state,
                      void *buffer) {
    ((webgpu_buffer *)buffer)->mapped = status == WGPUMapAsyncStatus_Success;
    if (status != WGPUMapAsyncStatus_Success) note_failure(state, message);
}

static void on_fence(WGPUQueueWorkDoneStatus status, void *state, void *unused) {
    (void)unused;
    ((webgpu_device *)state)->fences_reached++;
    if (status != WGPUQueueWorkDoneStatus_Success)
        note_failure(state, (WGPUStringView){"queued work failed", WGPU_STRLEN});
}

/* ---- Devices, kernels and buffers ---- */

static WGPUBuffer make_buffer(const webgpu_device *self, uint64_t size, WGPUBufferUsage usage) {
    return self->api->wgpuDeviceCreateBuffer(
        self->device,
        &(WGPUBufferDescriptor){.size = size, .usage = usage | WGPUBufferUsage_CopyDst});
}

static cmill_status open_device(void *runtime, const gpu_info *info, void **device,
                                cmill_error *error) {
    webgpu_device *self = calloc(1, sizeof *self);
    *device = self;
    if (!self) return FAIL_MEMORY(error, "a device");
    const webgpu_api *api = &((const webgpu_runtime *)runtime)->api;
    self->api = api;
    self->vulkan = ((const webgpu_runtime *)runtime)->vulkan;
    self->adapter = info->native;
    WGPULimits limits = {0};
    api->wgpuAdapterGetLimits(info->native, &limits);
    const WGPUDeviceDescriptor wanted = {
        .requiredFeatureCount = 1,
        .requiredFeatures = &(WGPUFeatureName){FEATURE_INT64},
        .requiredLimits = &limits,
        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                   .callback = on_loss,
                                   .userdata1 = self},
        .uncapturedErrorCallbackInfo = {.callback = on_error, .userdata1 = self}};
    const WGPURequestDeviceCallbackInfo when_open = {
        .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_open, .userdata1 = self};
    api->wgpuAdapterRequestDevice(info->native, &wanted, when_open);
    TRY(check(self, error));
    self->queue = api->wgpuDeviceGetQueue(self->device);
    self->params = make_buffer(self, MAX_PARAMS_SIZE, WGPUBufferUsage_Uniform);
    return check(self, error);
}

/* wgpu-native aborts the process if a lost device is polled, given work or released. So one that is
 * known to be lost is abandoned, along with the state that its callbacks point to. */
static void close_device(void *device) {
    webgpu_device *self = device;
    if (self->is_lost) return;
    if (self->params) self->api->wgpuBufferRelease(self->params);
    if (self->queue) self->api->wgpuQueueRelease(self->queue);
    if (self->device) self->api->wgpuDeviceRelease(self->device);
    free(self);
}

/* Binding 0 holds the parameters, and binding i + 1 holds the kernel's buffer i. */
static WGPUBufferBindingType binding_type(const gpu_kernel *kernel, uint32_t binding) {
    if (binding == 0) return WGPUBufferBindingType_Uniform;
    const bool is_written = kernel->outputs >> (binding - 1) & 1;
    return is_written ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage;
}

static WGPUBindGroupLayout lay_out_bindings(const webgpu_device *self, const gpu_kernel *kernel) {
    WGPUBindGroupLayoutEntry entries[1 + MAX_KERNEL_BUFFERS];
    for (uint32_t i = 0; i <= kernel->buffer_count; i++)
        entries[i] = (WGPUBindGroupLayoutEntry){.binding = i,
                                                .visibility = WGPUShaderStage_Compute,
                                                .buffer.type = binding_type(kernel, i)};
    return self->api->wgpuDeviceCreateBindGroupLayout(
        self->device, &(WGPUBindGroupLayoutDescriptor){.entryCount = 1 + kernel->buffer_count,
                                                       .entries = entries});
}

static cmill_status load(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error) {
    const webgpu_device *self = device;
    const webgpu_api *api = self->api;
    webgpu_program *made = calloc(1, sizeof *made);
    *program = made;
    if (!made) return FAIL_MEMORY(error, "a kernel");
    const int size = __builtin_ctz(group / SMALLEST_GROUP); /* 0, 1 or 2, for 64, 128 or 256 */
    const WGPUShaderSourceSPIRV source = {.chain.sType = WGPUSType_ShaderSourceSPIRV,
                                          .codeSize = kernel->spirv[size].count,
                                          .code = kernel->spirv[size].words};
    WGPUShaderModule module = api->wgpuDeviceCreateShaderModule(
        self->device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    made->bindings = lay_out_bindings(self, kernel);
    WGPUPipelineLayout layout = api->wgpuDeviceCreatePipelineLayout(
        self->device, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1,
                                                      .bindGroupLayouts = &made->bindings});
    made->pipeline = api->wgpuDeviceCreateComputePipeline(
        self->device,
        &(WGPUComputePipelineDescriptor){
            .layout = layout, .compute = {.module = module, .entryPoint = {"main", WGPU_STRLEN}}});
    api->wgpuPipelineLayoutRelease(layout);
    api->wgpuShaderModuleRelease(module);
    return cmill_fail_in(error, check(self, error), kernel->name);
}

static void unload(void *device, void *program) {
    const webgpu_device *self = device;
    webgpu_program *made = program;
    self->api->wgpuComputePipelineRelease(made->pipeline);
    self->api->wgpuBindGroupLayoutRelease(made->bindings);
    free(made);
}

static cmill_status allocate(void *device, gpu_memory *memory, cmill_error *error) {
    webgpu_device *self = device;
    TRY(check(self, error));
    webgpu_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) return FAIL_MEMORY(error, "a buffer");
    memory->native = buffer;
    if (memory->kind == MEMORY_STAGED) {
        memory->host = malloc(memory->size);
        if (!memory->host) return CMILL_ERROR_TOO_LARGE;
    }
    buffer->on_device =
        make_buffer(self, memory->size, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
    if (!self->out_of_memory) return check(self, error);
    /* The device can go on after an allocation that it had no room for. */
    self->failed = false;
    self->out_of_memory = false;
    return CMILL_ERROR_TOO_LARGE;
}

static void release(void *device, gpu_memory *memory) {
    webgpu_device *self = device;
    webgpu_buffer *buffer = memory->native;
    webgpu_buffer **link = &self->downloads;
    while (*link && *link != buffer) link = &(*link)->next;
    if (*link) {
        *link = buffer->next;
        /* A download is under way. Unmapping makes its callback come now or never, and not after
         * the buffer has been freed. */
        self->api->wgpuBufferUnmap(buffer->readable);
    }
    if (buffer->readable) self->api->wgpuBufferRelease(buffer->readable);
    if (buffer->on_device) self->api->wgpuBufferRelease(buffer->on_device);
    free(buffer);
    free(memory->host);
}

static uint64_t free_memory(void *device) {
    const webgpu_device *self = device;
    return cmill_vulkan_free_memory(self->vulkan, self->adapter);
}

/* ---- Commands ---- */

static WGPUBuffer handle_of(const gpu_memory *memory) {
    return ((const webgpu_buffer *)memory->native)->on_device;
}

static cmill_status submit(const webgpu_device *self, WGPUCommandEncoder encoder,
                           cmill_error *error) {
    WGPUCommandBuffer commands = self->api->wgpuCommandEncoderFinish(encoder, NULL);
    if (!self->failed) self->api->wgpuQueueSubmit(self->queue, 1, &commands);
    self->api->wgpuCommandBufferRelease(commands);
    self->api->wgpuCommandEncoderRelease(encoder);
    return check(self, error);
}

static cmill_status submit_copy(const webgpu_device *self, const gpu_copy *copy, WGPUBuffer to,
                                cmill_error *error) {
    WGPUCommandEncoder encoder = self->api->wgpuDeviceCreateCommandEncoder(self->device, NULL);
    self->api->wgpuCommandEncoderCopyBufferToBuffer(
        encoder, handle_of(copy->from), copy->from_offset, to, copy->to_offset, copy->size);
    return submit(self, encoder, error);
}

static cmill_status upload(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error) {
    const webgpu_device *self = device;
    self->api->wgpuQueueWriteBuffer(self->queue, handle_of(memory), 0, memory->host, size);
    return check(self, error);
}

static cmill_status download(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error) {
    webgpu_device *self = device;
    webgpu_buffer *buffer = memory->native;
    if (!buffer->readable)
        buffer->readable = make_buffer(self, memory->size, WGPUBufferUsage_MapRead);
    TRY(submit_copy(self, &(gpu_copy){.from = memory, .size = size}, buffer->readable, error));
    buffer->host = memory->host;
    buffer->size = size;
    buffer->fence = self->fences_placed;
    buffer->mapped = false;
    buffer->next = self->downloads;
    self->downloads = buffer;
    const WGPUBufferMapCallbackInfo when_mapped = {.mode = WGPUCallbackMode_AllowProcessEvents,
                                                   .callback = on_mapped,
                                                   .userdata1 = self,
                                                   .userdata2 = buffer};
    self->api->wgpuBufferMapAsync(buffer->readable, WGPUMapMode_Read, 0, size, when_mapped);
    return check(self, error);
}

static cmill_status copy_between(void *device, const gpu_copy *copy, cmill_error *error) {
    return submit_copy(device, copy, handle_of(copy->to), error);
}

static cmill_status launch_kernel(void *device, void *program, const gpu_launch *launch,
                                  cmill_error *error) {
    const webgpu_device *self = device;
    const webgpu_api *api = self->api;
    const webgpu_program *loaded = program;
    const uint32_t count = launch->kernel->buffer_count;
    WGPUBindGroupEntry entries[1 + MAX_KERNEL_BUFFERS] = {
        {.buffer = self->params, .size = MAX_PARAMS_SIZE}};
    for (uint32_t i = 0; i < count; i++)
        entries[i + 1] = (WGPUBindGroupEntry){.binding = i + 1,
                                              .buffer = handle_of(launch->buffers[i]),
                                              .size = launch->buffers[i]->size};
    WGPUBindGroup bound = api->wgpuDeviceCreateBindGroup(
        self->device, &(WGPUBindGroupDescriptor){
                          .layout = loaded->bindings, .entryCount = 1 + count, .entries = entries});
    api->wgpuQueueWriteBuffer(self->queue, self->params, 0, launch->params, MAX_PARAMS_SIZE);

    WGPUCommandEncoder encoder = api->wgpuDeviceCreateCommandEncoder(self->device, NULL);
    WGPUComputePassEncoder pass = api->wgpuCommandEncoderBeginComputePass(encoder, NULL);
    api->wgpuComputePassEncoderSetPipeline(pass, loaded->pipeline);
    api->wgpuComputePassEncoderSetBindGroup(pass, 0, bound, 0, NULL);
    api->wgpuComputePassEncoderDispatchWorkgroups(pass, launch->groups, 1, 1);
    api->wgpuComputePassEncoderEnd(pass);
    api->wgpuComputePassEncoderRelease(pass);
    const cmill_status status = submit(self, encoder, error);
    api->wgpuBindGroupRelease(bound);
    return status;
}

static cmill_status place_fence(void *device, cmill_error *error) {
    webgpu_device *self = device;
    self->fences_placed++;
    const WGPUQueueWorkDoneCallbackInfo when_done = {
        .mode = WGPUCallbackMode_AllowProcessEvents, .callback = on_fence, .userdata1 = self};
    self->api->wgpuQueueOnSubmittedWorkDone(self->queue, when_done);
    return check(self, error);
}

/* Copies out the downloads that have arrived. Returns false if one that was queued before the
 * oldest fence has not arrived yet. */
static bool collect_downloads(webgpu_device *self) {
    bool all_arrived = true;
    webgpu_buffer **link = &self->downloads;
    while (*link) {
        webgpu_buffer *buffer = *link;
        if (!buffer->mapped) {
            if (buffer->fence <= self->fences_passed) all_arrived = false;
            link = &buffer->next;
            continue;
        }
        memcpy(buffer->host,
               self->api->wgpuBufferGetConstMappedRange(buffer->readable, 0, buffer->size),
               buffer->size);
        self->api->wgpuBufferUnmap(buffer->readable);
        *link = buffer->next;
    }
    return all_arrived;
}

static cmill_status poll_fence(void *device, bool *passed, cmill_error *error) {
    webgpu_device *self = device;
    TRY(check(self, error));
    self->api->wgpuDevicePoll(self->device, false, NULL);
    TRY(check(self, error));
    const bool all_arrived = collect_downloads(self);
    *passed = all_arrived && self->fences_reached > self->fences_passed;
    if (*passed) self->fences_passed++;
    return check(self, error);
}

const gpu_backend cmill_webgpu_backend = {
    .name = "webgpu",
    .list = cmill_webgpu_list,
    .forget = cmill_webgpu_forget,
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
    .free_memory = free_memory,
};

#endif
