/* The stand-in CUDA driver's functions for devices, contexts and modules. */
#include "cuda_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct CUctx_st contexts[CUDA_DEVICES] = {{.lock = PTHREAD_MUTEX_INITIALIZER},
                                                 {.lock = PTHREAD_MUTEX_INITIALIZER}};
static atomic_bool is_initialised;
_Thread_local CUcontext current_context;

CUresult violate(const char *rule) {
    report_violation(rule);
    if (current_context) current_context->lost = true;
    return CUDA_ERROR_LAUNCH_FAILED;
}

CUresult fatal_result(void) {
    if (current_context == &contexts[1]) { /* this is cuda:0, being first in PCI order */
        const char *file = getenv("STAND_IN_FAULT_FILE");
        if (file && unlink(file) == 0) stand_in.fatal_error = CUDA_ERROR_ILLEGAL_ADDRESS;
        const CUresult code = (CUresult)stand_in.fatal_error;
        if (code != CUDA_SUCCESS) {
            current_context->lost = true;
            return code;
        }
    }
    return current_context->lost ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

CUresult begin_call(void) {
    REQUIRE(current_context, "a call needs a current context");
    CHECK(fatal_result());
    return call_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult begin_query(CUdevice device) {
    REQUIRE(is_initialised, "cuInit comes first");
    REQUIRE(device >= 0 && device < CUDA_DEVICES, "there is no such device");
    return call_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuDriverGetVersion(int *version) {
    *version = stand_in.driver_version ? (int)stand_in.driver_version : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    *name = code == CUDA_ERROR_UNKNOWN ? "CUDA_ERROR_UNKNOWN" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) {
    REQUIRE(flags == 0, "cuInit takes no flags");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible) return CUDA_ERROR_NO_DEVICE;
    if (stand_in.init_result) return (CUresult)stand_in.init_result;
    is_initialised = true;
    return begin_query(0);
}

CUresult cuDeviceGetCount(int *count) {
    CHECK(begin_query(0));
    *count = CUDA_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return begin_query(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "CUDA stand-in");
    return begin_query(device);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    *bytes = CUDA_DEVICE_MEMORY;
    return begin_query(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    CHECK(begin_query(device));
    const int capability = stand_in.capability ? (int)stand_in.capability : 90;
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = MULTIPROCESSORS; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        *value = BLOCKS_PER_MULTIPROCESSOR * BLOCK_THREADS;
        break;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT: *value = stand_in.watchdog != 0; break;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        /* The devices are deliberately not listed in PCI order. */
        *value = 0x65 - 0x40 * device;
        break;
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CHECK(begin_query(device));
    *context = &contexts[device];
    pthread_mutex_lock(&contexts[device].lock);
    contexts[device].users++;
    pthread_mutex_unlock(&contexts[device].lock);
    stand_in.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    pthread_mutex_lock(&contexts[device].lock);
    const int users = --contexts[device].users;
    if (users == 0) contexts[device].lost = false;
    pthread_mutex_unlock(&contexts[device].lock);
    REQUIRE(users >= 0, "a context was released too often");
    stand_in.live_objects--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    CHECK(begin_query(0));
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    CHECK(begin_call());
    REQUIRE(limit == CU_LIMIT_MAX_L2_FETCH_GRANULARITY && value <= 128,
            "only the size of a fetch may be set, to at most 128");
    stand_in.fetch_size = (long)value;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CHECK(begin_call());
    REQUIRE(image && (uintptr_t)image % 8 == 0 && *(const uint32_t *)image == 0xba55ed50,
            "a module must be an aligned fatbin");
    if (stand_in.load_result) return (CUresult)stand_in.load_result;
    CHECK(synchronise_device());
    *module = zeroed(1);
    stand_in.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CHECK(begin_call());
    REQUIRE(module, "a function needs a module");
    CHECK(synchronise_device()); /* the real driver may load the module only here */
    *function = (CUfunction)find_kernel(name);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleUnload(CUmodule module) {
    const CUresult result = synchronise_device();
    free(module);
    stand_in.live_objects--;
    return result;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared) {
    CHECK(begin_call());
    REQUIRE(function && threads == BLOCK_THREADS && shared == 0,
            "occupancy is for the launch that will be made");
    *blocks = BLOCKS_PER_MULTIPROCESSOR;
    return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
