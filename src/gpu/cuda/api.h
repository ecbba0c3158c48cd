/* What the files of the CUDA back end share: the driver's functions, which are loaded at run time,
 * and the back end's form of a buffer. */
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

/* This is the back end's `list`. The listing's runtime is a cuda_api, and a device's `native` is
 * its CUdevice. */
void cmill_cuda_list(gpu_listing *listing);

/* Turns the driver's result code into a status. The message of a failure names the function, the
 * code and any remedy. */
cmill_status cmill_cuda_check(const cuda_api *cu, CUresult code, const char *function,
                              cmill_error *error);

/* Calls a driver function and checks its result. It needs `cu` and `error` to be in scope. */
#define CUDA_CALL(function, ...) cmill_cuda_check(cu, cu->function(__VA_ARGS__), #function, error)

/* This is what gpu_memory.native points to. A staged buffer's host copy is pinned, and is also
 * mapped into the device's address space, at `mapped_host`, for the ring to read and write. */
typedef struct {
    CUdeviceptr on_device, mapped_host;
    /* These identify the last command that used the buffer, by its stream_role and its number in
     * that stream. See streams.h. */
    uint32_t last_stream;
    uint64_t last_command;
} cuda_buffer;

static inline CUdeviceptr device_address(const gpu_memory *memory) {
    return ((const cuda_buffer *)memory->native)->on_device;
}

#endif
