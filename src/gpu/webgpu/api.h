/* The wgpu-native functions that the back end loads at run time, and what its files share. */
#ifndef CMILL_GPU_WEBGPU_API_H
#define CMILL_GPU_WEBGPU_API_H

#include "gpu/backend.h"
#include "os/library.h"

#include <string.h>
#include <wgpu.h>

#define WEBGPU_FUNCTIONS(X)                                                                        \
    X(wgpuCreateInstance)                                                                          \
    X(wgpuInstanceEnumerateAdapters)                                                               \
    X(wgpuInstanceRelease)                                                                         \
    X(wgpuAdapterGetInfo)                                                                          \
    X(wgpuAdapterInfoFreeMembers)                                                                  \
    X(wgpuAdapterGetLimits)                                                                        \
    X(wgpuAdapterHasFeature)                                                                       \
    X(wgpuAdapterRequestDevice)                                                                    \
    X(wgpuAdapterRelease)                                                                          \
    X(wgpuDeviceGetQueue)                                                                          \
    X(wgpuDevicePoll)                                                                              \
    X(wgpuDeviceRelease)                                                                           \
    X(wgpuDeviceCreateBuffer)                                                                      \
    X(wgpuDeviceCreateShaderModule)                                                                \
    X(wgpuDeviceCreateBindGroupLayout)                                                             \
    X(wgpuDeviceCreatePipelineLayout)                                                              \
    X(wgpuDeviceCreateComputePipeline)                                                             \
    X(wgpuDeviceCreateBindGroup)                                                                   \
    X(wgpuDeviceCreateCommandEncoder)                                                              \
    X(wgpuShaderModuleRelease)                                                                     \
    X(wgpuBindGroupLayoutRelease)                                                                  \
    X(wgpuPipelineLayoutRelease)                                                                   \
    X(wgpuComputePipelineRelease)                                                                  \
    X(wgpuBindGroupRelease)                                                                        \
    X(wgpuBufferMapAsync)                                                                          \
    X(wgpuBufferGetConstMappedRange)                                                               \
    X(wgpuBufferUnmap)                                                                             \
    X(wgpuBufferRelease)                                                                           \
    X(wgpuCommandEncoderCopyBufferToBuffer)                                                        \
    X(wgpuCommandEncoderBeginComputePass)                                                          \
    X(wgpuCommandEncoderFinish)                                                                    \
    X(wgpuCommandEncoderRelease)                                                                   \
    X(wgpuComputePassEncoderSetPipeline)                                                           \
    X(wgpuComputePassEncoderSetBindGroup)                                                          \
    X(wgpuComputePassEncoderDispatchWorkgroups)                                                    \
    X(wgpuComputePassEncoderEnd)                                                                   \
    X(wgpuComputePassEncoderRelease)                                                               \
    X(wgpuCommandBufferRelease)                                                                    \
    X(wgpuQueueWriteBuffer)                                                                        \
    X(wgpuQueueSubmit)                                                                             \
    X(wgpuQueueOnSubmittedWorkDone)                                                                \
    X(wgpuQueueRelease)

typedef struct {
    WEBGPU_FUNCTIONS(FUNCTION_POINTER)
} webgpu_api;

/* A Vulkan instance of our own, through which vulkan.c asks about wgpu's cards. */
typedef struct vulkan_view vulkan_view;

typedef struct {
    webgpu_api api;
    WGPUInstance instance;
    vulkan_view *vulkan; /* may be NULL */
} webgpu_runtime;

#define FEATURE_INT64 ((WGPUFeatureName)WGPUNativeFeature_ShaderInt64)

static inline size_t view_length(WGPUStringView view) {
    if (!view.data) return 0;
    return view.length == WGPU_STRLEN ? strlen(view.data) : view.length;
}

/* These are the back end's `list` and `forget`. The listing's runtime is a webgpu_runtime, and a
 * device's `native` is its WGPUAdapter. */
void cmill_webgpu_list(gpu_listing *listing);
void cmill_webgpu_forget(gpu_listing *listing);

/* Fills in each card's memory size and PCI address, which WebGPU does not give, by asking Vulkan.
 * Returns a view for later questions, or NULL if wgpu is not running on Vulkan. */
vulkan_view *cmill_vulkan_describe(gpu_info *devices, size_t count);

/* Returns the bytes that are free on an adapter, or UINT64_MAX if Vulkan does not say. `view` may
 * be NULL. */
uint64_t cmill_vulkan_free_memory(const vulkan_view *view, WGPUAdapter adapter);

/* Frees a view, which may be NULL. */
void cmill_vulkan_close(vulkan_view *view);

#endif
