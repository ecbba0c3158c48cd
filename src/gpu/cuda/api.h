/* The CUDA driver's functions that the back end loads, and an open device. */
#ifndef CMILL_GPU_CUDA_API_H
#define CMILL_GPU_CUDA_API_H

#include "gpu/backend.h"
#include "os/library.h"

#include <cuda.h>

/* Every CUDA 12 driver has all of these, whichever toolkit's cuda.h chose their versions. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuCtxSetCurrent)                                                                             \
    X(cuCtxSetLimit)                                                                               \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleUnload)                                                                              \
    X(cuMemGetInfo)                                                                                \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemFreeHost)                                                                               \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemsetD32Async)                                                                            \
    X(cuStreamCreate)                                                                              \
    X(cuStreamQuery)                                                                               \
    X(cuStreamWaitEvent)                                                                           \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamDestroy)                                                                             \
    X(cuEventCreate)                                                                               \
    X(cuEventRecord)                                                                               \
    X(cuEventQuery)                                                                                \
    X(cuEventDestroy)                                                                              \
    X(cuLaunchKernel)                                                                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)

typedef struct {
    CUDA_FUNCTIONS(FUNCTION_POINTER)
} cuda_api;

/* The listing's runtime is a cuda_api, and a device's `native` is its CUdevice. */
void cmill_cuda_list(gpu_listing *listing);

/* Fails, naming the function, the code and any cure, unless that is CUDA_SUCCESS. */
cmill_status cmill_cuda_check(const cuda_api *cu, CUresult code, const char *function,
                              cmill_error *error);

/* This uses `cu` and `error`. */
#define CUDA_CALL(function, ...) cmill_cuda_check(cu, cu->function(__VA_ARGS__), #function, error)

/* A buffer's `native`. Its host copy is pinned, and mapped for the ring. */
typedef struct {
    CUdeviceptr on_device, mapped_host;
    /* The last command that used it: its stream's role, and its number there. See streams.h. */
    uint32_t last_stream;
    uint64_t last_command;
} cuda_buffer;

static inline CUdeviceptr device_address(const gpu_memory *memory) {
    return ((const cuda_buffer *)memory->native)->on_device;
}

#endif
