/* The faulty OpenCL driver that plan.h describes. checkmill drives each open device from one
 * thread, so the state of a device is thread-local. */
#include "ergo/gpu_layout.h"
#include "gpu/opencl/api.h"
#include "lies.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

faulty_plan plan;

static opencl_api real;
static cl_int (*real_kernel_info)(cl_kernel, cl_kernel_info, size_t, void *, size_t *);
static _Atomic cl_device_id cards[FAULTY_DEVICES];
static _Atomic cl_platform_id real_platform;
static char extra_platform; /* only its address is used, as a platform's id */

static _Thread_local struct {
    size_t card;
    _Alignas(8) uint8_t params[MAX_PARAMS_SIZE];
    cl_mem arguments[1 + MAX_KERNEL_BUFFERS], last_written, to_spoil;
    const lie *lie;
    bool has_launched;
    cl_program last_built;
    cl_event unawaited_fence;
} this_thread;

__attribute__((constructor)) static void start(void) {
    static const char *const functions[] = {OPENCL_FUNCTIONS(FUNCTION_NAME)};
    void *loader = dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        memcpy((char *)&real + i * sizeof loader, &(void *){dlsym(loader, functions[i])},
               sizeof loader);
    memcpy(&real_kernel_info, &(void *){dlsym(loader, "clGetKernelInfo")}, sizeof loader);

    static const char *const faults[] = {FAULTS(FUNCTION_NAME)};
    const char *wanted = getenv("FAULTY_DRIVER");
    for (size_t i = 0; wanted && i < COUNT_OF(faults); i++) {
        if (strncmp(wanted, faults[i], strlen(faults[i])) != 0) continue;
        plan.fault = (fault_kind)i;
        plan.spared = strtol(wanted + strlen(faults[i]), NULL, 10);
        if (strstr(wanted, "once")) plan.extent = MIDDLE_ONE_ONCE;
    }
}

/* Returns whether a fault is to happen at this chance, and counts it if so. */
static bool strikes(fault_kind fault) {
    if (plan.fault != fault || this_thread.card != 0) return false;
    const long spared = plan.spared--;
    if (spared > 0) return false;
    if (plan.extent == MIDDLE_ONE_ONCE && plan.strikes > 0) return false;
    plan.strikes++;
    return true;
}

static void hang_if(fault_kind fault) {
    if (strikes(fault))
        while (plan.fault == fault) usleep(1000);
}

#define MAY_FAIL()                                                                                 \
    if (strikes(FAILED_CALL)) return CL_INVALID_OPERATION
#define MAY_FAIL_TO_MAKE()                                                                         \
    do {                                                                                           \
        if (strikes(FAILED_CALL)) {                                                                \
            *code = CL_INVALID_OPERATION;                                                          \
            return NULL;                                                                           \
        }                                                                                          \
    } while (0)

static void *counted(void *object) {
    if (object) plan.live_objects++;
    return object;
}

static cl_int released(cl_int code) {
    plan.live_objects--;
    return code;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* ---- Listing ---- */

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    (void)room;
    hang_if(ENDLESS_LISTING);
    if (strikes(BROKEN_LOADER)) return CL_OUT_OF_HOST_MEMORY;
    MAY_FAIL();
    cl_platform_id all[8];
    const cl_int code = real.clGetPlatformIDs(COUNT_OF(all), all, count);
    if (code != CL_SUCCESS) return code;
    for (size_t i = 0; i < min_u64(*count, COUNT_OF(all)); i++) {
        char name[128] = "";
        real.clGetPlatformInfo(all[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcmp(name, "Portable Computing Language") == 0) real_platform = all[i];
    }
    *count = 0;
    if (strikes(BROKEN_PLATFORM) || strikes(LISTED_TWICE))
        platforms[(*count)++] = (void *)&extra_platform;
    if (real_platform) platforms[(*count)++] = real_platform;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t size, void *answer,
                         size_t *used) {
    (void)platform;
    return real.clGetPlatformInfo(real_platform, what, size, answer, used);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                      cl_uint *count) {
    (void)room;
    if (platform != real_platform && plan.fault == BROKEN_PLATFORM) return CL_OUT_OF_RESOURCES;
    MAY_FAIL();
    const cl_int code = real.clGetDeviceIDs(real_platform, type, FAULTY_DEVICES, ids, count);
    if (code != CL_SUCCESS) return code;
    *count = (cl_uint)min_u64(*count, FAULTY_DEVICES);
    for (size_t i = 0; i < *count; i++)
        if (!cards[i]) cards[i] = ids[i];
    return code;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *answer,
                       size_t *used) {
    enum { PCI_BUS_INFO = 0x410F, FREE_MEMORY_AMD = 0x4039, AMD = 0x1002 };
    MAY_FAIL();
    const size_t free_kib = id == cards[0] ? (size_t)plan.free_kib : 0;
    if (what == CL_DEVICE_VENDOR_ID && free_kib)
        *(cl_uint *)answer = AMD;
    else if (what == FREE_MEMORY_AMD && free_kib)
        memcpy(answer, (size_t[]){free_kib, free_kib}, min_u64(size, 2 * sizeof(size_t)));
    else if (what == CL_DEVICE_TYPE)
        *(cl_device_type *)answer = CL_DEVICE_TYPE_GPU;
    else if (what == CL_DEVICE_EXTENSIONS)
        snprintf(answer, size, "cl_khr_pci_bus_info");
    else if (what == PCI_BUS_INFO)
        memcpy(answer, (cl_uint[]){0, id == cards[0] ? 0x0a : 0xc1, 0, 0}, 4 * sizeof(cl_uint));
    else
        return real.clGetDeviceInfo(id, what, size, answer, used);
    return CL_SUCCESS;
}

/* ---- Contexts and programs, which are kept: building takes far longer than a test's job ---- */

typedef struct {
    cl_context context;
    struct {
        const char *text;
        cl_program program; /* what the caller holds; it is never built */
        cl_program built[GROUP_SIZES];
    } programs[32];
} card_cache;

static card_cache caches[FAULTY_DEVICES];

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *ids,
                           void (*notify)(const char *, const void *, size_t, void *), void *user,
                           cl_int *code) {
    this_thread.card = *ids != cards[0];
    MAY_FAIL_TO_MAKE();
    if (!properties || properties[0] != CL_CONTEXT_PLATFORM) {
        *code = CL_INVALID_PLATFORM; /* as a loader may that has no default */
        return NULL;
    }
    card_cache *cache = &caches[this_thread.card];
    if (!cache->context)
        cache->context = real.clCreateContext(properties, count, ids, notify, user, code);
    return counted(cache->context);
}

cl_int clReleaseContext(cl_context context) {
    (void)context;
    return released(CL_SUCCESS);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code) {
    MAY_FAIL_TO_MAKE();
    card_cache *cache = &caches[this_thread.card];
    size_t i = 0;
    while (cache->programs[i].text && cache->programs[i].text != *texts) i++;
    if (!cache->programs[i].text)
        cache->programs[i].program =
            real.clCreateProgramWithSource(context, count, texts, lengths, code);
    cache->programs[i].text = *texts;
    return counted(cache->programs[i].program);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                      const char *options, void (*notify)(cl_program, void *), void *user) {
    MAY_FAIL();
    card_cache *cache = &caches[this_thread.card];
    size_t i = 0;
    while (cache->programs[i].program != program) i++;
    const unsigned long group = strtoul(strstr(options, "GROUP=") + strlen("GROUP="), NULL, 10);
    cl_program *built = &cache->programs[i].built[__builtin_ctzl(group / SMALLEST_GROUP)];
    cl_int code = CL_SUCCESS;
    if (!*built) {
        *built = real.clCreateProgramWithSource(cache->context, 1, &cache->programs[i].text, NULL,
                                                &code);
        code = real.clBuildProgram(*built, count, ids, options, notify, user);
    }
    this_thread.last_built = *built;
    return code;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id, cl_program_build_info what,
                             size_t size, void *answer, size_t *used) {
    static const char log[] = "note: first\nerror: \033[2Jplanted\nerror: second\n";
    (void)program;
    (void)id;
    (void)what;
    if (used) *used = sizeof log;
    if (answer) snprintf(answer, size, "%s", log);
    return CL_SUCCESS;
}

cl_int clReleaseProgram(cl_program program) {
    (void)program;
    return released(CL_SUCCESS);
}

/* ---- Other objects ---- */

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                      cl_command_queue_properties properties, cl_int *code) {
    MAY_FAIL_TO_MAKE();
    return counted(real.clCreateCommandQueue(context, id, properties, code));
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
    return released(real.clReleaseCommandQueue(queue));
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code) {
    (void)program;
    MAY_FAIL_TO_MAKE();
    return counted(real.clCreateKernel(this_thread.last_built, name, code));
}

static size_t largest_group(void) {
    return this_thread.card == 0 && plan.largest_group ? (size_t)plan.largest_group : LARGEST_GROUP;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what,
                                size_t size, void *answer, size_t *used) {
    MAY_FAIL();
    const cl_int code = real.clGetKernelWorkGroupInfo(kernel, id, what, size, answer, used);
    if (what == CL_KERNEL_WORK_GROUP_SIZE) *(size_t *)answer = largest_group();
    return code;
}

cl_int clReleaseKernel(cl_kernel kernel) {
    return released(real.clReleaseKernel(kernel));
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *code) {
    MAY_FAIL_TO_MAKE();
    if (size > FULL_DRIVER_LIMIT && strikes(FULL)) {
        *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    plan.buffers_made++;
    return counted(real.clCreateBuffer(context, flags, size, host, code));
}

cl_int clReleaseMemObject(cl_mem buffer) {
    return released(real.clReleaseMemObject(buffer));
}

cl_int clReleaseEvent(cl_event event) {
    if (event == this_thread.unawaited_fence) plan.unawaited_fences++;
    return released(real.clReleaseEvent(event));
}

/* ---- Commands ---- */

#define WAIT_LIST cl_uint waits, const cl_event *wait_list, cl_event *event
#define PASS_WAIT_LIST waits, wait_list, event

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, WAIT_LIST, cl_int *code) {
    MAY_FAIL_TO_MAKE();
    return counted(real.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size,
                                           PASS_WAIT_LIST, code));
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *host, WAIT_LIST) {
    return released(real.clEnqueueUnmapMemObject(queue, buffer, host, PASS_WAIT_LIST));
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, WAIT_LIST) {
    MAY_FAIL();
    return real.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size,
                                    PASS_WAIT_LIST);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, WAIT_LIST) {
    MAY_FAIL();
    this_thread.last_written = buffer;
    return real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, PASS_WAIT_LIST);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, WAIT_LIST) {
    MAY_FAIL();
    const lie *told = buffer == this_thread.to_spoil ? this_thread.lie : NULL;
    if (told) this_thread.lie = NULL;
    const cl_int code = real.clEnqueueReadBuffer(queue, buffer, blocking || told, offset, size,
                                                 host, PASS_WAIT_LIST);
    if (told && strikes(told->fault)) told->spoil(host, size / sizeof(uint32_t), plan.extent);
    return code;
}

static void corrupt_rows(fault_kind fault, cl_command_queue queue, cl_mem rows, size_t offset,
                         size_t size) {
    enum { ROW = 32 };
    if (!strikes(fault)) return;
    for (size_t row = 0; row < size / ROW; row++)
        if (is_spoilt(plan.extent, row, size / ROW))
            real.clEnqueueFillBuffer(queue, rows, &(cl_uint){1}, sizeof(cl_uint),
                                     offset + row * ROW, ROW, 0, NULL, NULL);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, WAIT_LIST) {
    MAY_FAIL();
    const cl_int code =
        real.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, PASS_WAIT_LIST);
    if (from == this_thread.last_written)
        corrupt_rows(CORRUPT_ROW, queue, to, to_offset, size);
    else if (size > 32) /* more than a sampled row */
        corrupt_rows(MISREAD_ROW, queue, to, to_offset, size);
    this_thread.last_written = NULL;
    return code;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    MAY_FAIL();
    memcpy(index ? (void *)&this_thread.arguments[index] : this_thread.params, value, size);
    return real.clSetKernelArg(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offsets, const size_t *threads, const size_t *group,
                              WAIT_LIST) {
    MAY_FAIL();
    if (*group > largest_group()) return CL_INVALID_WORK_GROUP_SIZE;
    plan.launches[this_thread.card]++;
    this_thread.has_launched = true;
    hang_if(ENDLESS_CALL);
    if (strikes(SKIPPED_LAUNCH)) return CL_SUCCESS;
    if (strikes(FULL_AT_LAUNCH)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (strikes(FIRST_GROUP_ONLY)) threads = group;
    const cl_int code = real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offsets, threads,
                                                    group, PASS_WAIT_LIST);
    char name[64] = "";
    real_kernel_info(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    const lie *found = find_lie(plan.fault, name, this_thread.params);
    if (found) {
        this_thread.lie = found;
        this_thread.to_spoil = this_thread.arguments[found->argument];
    }
    if (strcmp(name, "ergo_build") == 0) {
        const struct ergo_build_params *params = (const void *)this_thread.params;
        corrupt_rows(CORRUPT_ROW, queue, this_thread.arguments[1], (size_t)32 * params->place,
                     (size_t)32 * params->count);
    }
    return code;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAIT_LIST) {
    MAY_FAIL();
    const cl_int code = real.clEnqueueMarkerWithWaitList(queue, PASS_WAIT_LIST);
    if (code == CL_SUCCESS) counted(*event);
    return code;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *answer, size_t *used) {
    const cl_int code = real.clGetEventInfo(event, what, size, answer, used);
    cl_int *state = answer;
    /* Only a poll that finds the event complete may fail, so that the count of calls does not
     * depend on how often the host polls. */
    if (*state != CL_COMPLETE) return code;
    MAY_FAIL();
    if (this_thread.has_launched && strikes(ENDLESS_LAUNCH)) *state = CL_RUNNING;
    if (this_thread.has_launched && strikes(FAILED_LAUNCH)) *state = CL_OUT_OF_RESOURCES;
    if (*state == CL_COMPLETE) {
        this_thread.has_launched = false;
        this_thread.unawaited_fence = event;
    }
    return code;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    if (*events == this_thread.unawaited_fence) this_thread.unawaited_fence = NULL;
    MAY_FAIL();
    return real.clWaitForEvents(count, events);
}

cl_int clFlush(cl_command_queue queue) {
    MAY_FAIL();
    return real.clFlush(queue);
}

cl_int clFinish(cl_command_queue queue) {
    const cl_int code = real.clFinish(queue);
    MAY_FAIL();
    return code;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
