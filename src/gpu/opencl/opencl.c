/* The OpenCL back end. Each open device has one in-order command queue, and a fence is a marker in
 * it. Kernels are compiled from their text when they are loaded. */
#include "gpu/backend.h"

#ifndef HAVE_OPENCL

const gpu_backend cmill_opencl_backend = {
    .name = "opencl",
    .why_absent = "this build has no OpenCL; install its headers (scripts/setup --runtimes) and "
                  "build again"};

#else

#include "gpu/opencl/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* AMD is a PCI vendor id. The query is from cl_amd_device_attribute_query, whose header macOS
 * lacks. */
enum { AMD = 0x1002, FREE_MEMORY_AMD = 0x4039 };

typedef struct {
    const opencl_api *cl;
    cl_device_id id;
    bool is_amd;
    cl_context context;
    cl_command_queue queue;
    cl_event fences[MAX_FENCES];
    uint64_t fences_placed, fences_passed;
} opencl_device;

typedef struct {
    cl_program program;
    cl_kernel kernel;
    size_t group;
} opencl_program;

typedef struct {
    cl_mem on_device;
    /* This is a staged buffer's host copy. It stays mapped, which is OpenCL's only way to get
     * page-locked memory. */
    cl_mem pinned;
} opencl_buffer;

/* These call an OpenCL function and check its code, and need `self` and `error` to be in scope.
 * TRY_MAKE is for the functions that return a handle and give their code through the last
 * argument. */
#define CALL(function, ...) cmill_opencl_check(self->cl->function(__VA_ARGS__), #function, error)
#define TRY_MAKE(handle, function, ...)                                                            \
    do {                                                                                           \
        cl_int code = CL_SUCCESS;                                                                  \
        (handle) = self->cl->function(__VA_ARGS__, &code);                                         \
        TRY(cmill_opencl_check(code, #function, error));                                           \
    } while (0)

static void forget(gpu_listing *listing) {
    free(listing->runtime);
}

static cmill_status open_device(void *runtime, const gpu_info *info, void **device,
                                cmill_error *error) {
    opencl_device *self = calloc(1, sizeof *self);
    *device = self;
    if (!self) return FAIL_MEMORY(error, "a device");
    self->cl = runtime;
    self->id = info->native;
    self->is_amd = info->vendor_id == AMD;
    cl_platform_id platform;
    TRY(CALL(clGetDeviceInfo, self->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform,
             NULL));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    TRY_MAKE(self->context, clCreateContext, properties, 1, &self->id, NULL, NULL);
    TRY_MAKE(self->queue, clCreateCommandQueue, self->context, self->id, 0);
    return CMILL_OK;
}

static void close_device(void *device) {
    opencl_device *self = device;
    if (self->queue) self->cl->clFinish(self->queue);
    for (uint64_t i = self->fences_passed; i < self->fences_placed; i++)
        self->cl->clReleaseEvent(self->fences[i % MAX_FENCES]);
    if (self->queue) self->cl->clReleaseCommandQueue(self->queue);
    if (self->context) self->cl->clReleaseContext(self->context);
    free(self);
}

/* Adds the compiler's first complaint to the message. */
static cmill_status explain_build_failure(const opencl_device *self, cl_program program,
                                          const char *kernel, cmill_error *error) {
    size_t size = 0;
    self->cl->clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        self->cl->clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *complaint = log ? log : "";
    const char *first_error = strstr(complaint, "error");
    if (first_error) complaint = first_error;
    cmill_error_format(error, "%s for %s%s%.*s", error->message, kernel, *complaint ? ": " : "",
                       (int)min_u64(strcspn(complaint, "\n"), 300), complaint);
    free(log);
    return CMILL_ERROR_DEVICE;
}

static cmill_status load(void *device, const gpu_kernel *kernel, uint32_t group, void **program,
                         cmill_error *error) {
    const opencl_device *self = device;
    opencl_program *made = calloc(1, sizeof *made);
    *program = made;
    if (!made) return FAIL_MEMORY(error, "a kernel");
    made->group = group;
    const char *text = kernel->text;
    TRY_MAKE(made->program, clCreateProgramWithSource, self->context, 1, &text, NULL);
    /* -w turns off warnings, which some compilers print on the process's standard error. */
    char options[64];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -DGROUP=%uu", group);
    if (CALL(clBuildProgram, made->program, 1, &self->id, options, NULL, NULL) != CMILL_OK)
        return explain_build_failure(self, made->program, kernel->name, error);
    TRY_MAKE(made->kernel, clCreateKernel, made->program, kernel->name);
    size_t largest_group;
    TRY(CALL(clGetKernelWorkGroupInfo, made->kernel, self->id, CL_KERNEL_WORK_GROUP_SIZE,
             sizeof largest_group, &largest_group, NULL));
    if (largest_group >= group) return CMILL_OK;
    return FAIL(error, GPU_REFUSED, "%s cannot run in groups of %u threads", kernel->name, group);
}

static void unload(void *device, void *program) {
    const opencl_device *self = device;
    opencl_program *made = program;
    self->cl->clFinish(self->queue);
    if (made->kernel) self->cl->clReleaseKernel(made->kernel);
    if (made->program) self->cl->clReleaseProgram(made->program);
    free(made);
}

/* Creates a buffer and writes to it at once, because drivers put off an allocation until its first
 * use. */
static cl_int commit_memory(const opencl_device *self, gpu_memory *memory) {
    const opencl_api *cl = self->cl;
    opencl_buffer *buffer = memory->native;
    cl_int code = CL_SUCCESS;
    const cl_uint zero = 0;
    buffer->on_device =
        cl->clCreateBuffer(self->context, CL_MEM_READ_WRITE, memory->size, NULL, &code);
    if (code != CL_SUCCESS) return code;
    code = cl->clEnqueueFillBuffer(self->queue, buffer->on_device, &zero, sizeof zero, 0,
                                   sizeof zero, 0, NULL, NULL);
    if (code != CL_SUCCESS) return code;
    if (memory->kind == MEMORY_ON_DEVICE) return cl->clFinish(self->queue);
    buffer->pinned = cl->clCreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                        memory->size, NULL, &code);
    if (code != CL_SUCCESS) return code;
    memory->host =
        cl->clEnqueueMapBuffer(self->queue, buffer->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               memory->size, 0, NULL, NULL, &code);
    return code;
}

static cmill_status allocate(void *device, gpu_memory *memory, cmill_error *error) {
    memory->native = calloc(1, sizeof(opencl_buffer));
    if (!memory->native) return FAIL_MEMORY(error, "a buffer");
    const cl_int code = commit_memory(device, memory);
    /* Drivers differ in the code by which they say that the device is full. */
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES ||
        code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE)
        return CMILL_ERROR_TOO_LARGE;
    return cmill_opencl_check(code, "allocating a buffer", error);
}

static void release(void *device, gpu_memory *memory) {
    const opencl_device *self = device;
    opencl_buffer *buffer = memory->native;
    if (memory->host)
        self->cl->clEnqueueUnmapMemObject(self->queue, buffer->pinned, memory->host, 0, NULL, NULL);
    self->cl->clFinish(self->queue);
    if (buffer->pinned) self->cl->clReleaseMemObject(buffer->pinned);
    if (buffer->on_device) self->cl->clReleaseMemObject(buffer->on_device);
    free(buffer);
}

/* Only AMD's drivers say how much memory is free. They give the total and the largest block, in
 * KiB. */
static uint64_t free_memory(void *device) {
    const opencl_device *self = device;
    size_t kib[2];
    if (!self->is_amd ||
        self->cl->clGetDeviceInfo(self->id, FREE_MEMORY_AMD, sizeof kib, kib, NULL) != CL_SUCCESS)
        return UINT64_MAX;
    return kib[0] * KIB;
}

static cl_mem handle_of(const gpu_memory *memory) {
    return ((const opencl_buffer *)memory->native)->on_device;
}

static cmill_status upload(void *device, const gpu_memory *memory, uint64_t size,
                           cmill_error *error) {
    const opencl_device *self = device;
    return CALL(clEnqueueWriteBuffer, self->queue, handle_of(memory), CL_FALSE, 0, size,
                memory->host, 0, NULL, NULL);
}

static cmill_status download(void *device, const gpu_memory *memory, uint64_t size,
                             cmill_error *error) {
    const opencl_device *self = device;
    return CALL(clEnqueueReadBuffer, self->queue, handle_of(memory), CL_FALSE, 0, size,
                memory->host, 0, NULL, NULL);
}

static cmill_status copy_between(void *device, const gpu_copy *copy, cmill_error *error) {
    const opencl_device *self = device;
    return CALL(clEnqueueCopyBuffer, self->queue, handle_of(copy->from), handle_of(copy->to),
                copy->from_offset, copy->to_offset, copy->size, 0, NULL, NULL);
}

static cmill_status launch_kernel(void *device, void *program, const gpu_launch *launch,
                                  cmill_error *error) {
    const opencl_device *self = device;
    const opencl_program *loaded = program;
    TRY(CALL(clSetKernelArg, loaded->kernel, 0, launch->params_size, launch->params));
    for (cl_uint i = 0; i < launch->kernel->buffer_count; i++) {
        cl_mem buffer = handle_of(launch->buffers[i]);
        TRY(CALL(clSetKernelArg, loaded->kernel, i + 1, sizeof(cl_mem), &buffer));
    }
    const size_t threads = launch->groups * loaded->group;
    return CALL(clEnqueueNDRangeKernel, self->queue, loaded->kernel, 1, NULL, &threads,
                &loaded->group, 0, NULL, NULL);
}

static cmill_status place_fence(void *device, cmill_error *error) {
    opencl_device *self = device;
    TRY(CALL(clEnqueueMarkerWithWaitList, self->queue, 0, NULL,
             &self->fences[self->fences_placed % MAX_FENCES]));
    self->fences_placed++;
    return CALL(clFlush, self->queue);
}

static cmill_status poll_fence(void *device, bool *passed, cmill_error *error) {
    opencl_device *self = device;
    cl_event fence = self->fences[self->fences_passed % MAX_FENCES];
    cl_int state = CL_QUEUED;
    TRY(CALL(clGetEventInfo, fence, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    if (state < 0) return cmill_opencl_check(state, "a queued command", error);
    if (state != CL_COMPLETE) return CMILL_OK;
    /* This returns at once. It is needed because only a wait, and not a query, guarantees that the
     * host sees what was downloaded. */
    TRY(CALL(clWaitForEvents, 1, &fence));
    self->cl->clReleaseEvent(fence);
    self->fences_passed++;
    *passed = true;
    return CMILL_OK;
}

const gpu_backend cmill_opencl_backend = {
    .name = "opencl",
    .list = cmill_opencl_list,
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
    .free_memory = free_memory,
};

#endif
