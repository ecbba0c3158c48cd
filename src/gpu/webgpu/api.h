/* The wgpu-native functions that the back end loads. */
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

typedef struct vulkan_view vulkan_view;

typedef struct {
    webgpu_api api;
    WGPUInstance instance;
    vulkan_view *vulkan; /* may be NULL */
} webgpu_runtime;

#define FEATURE_INT64 ((WGPUFeatureName)WGPUNativeFeature_ShaderInt64)

static inline size_t view_length(WGPUStringView view) {
    return !view.data ? 0 : view.length == WGPU_STRLEN ? strlen(view.data) : view.length;
}

/* The listing's runtime is a webgpu_runtime, and a device's `native` is its WGPUAdapter. */
void cmill_webgpu_list(gpu_listing *listing);
void cmill_webgpu_forget(gpu_listing *listing);

/* WebGPU tells neither a card's memory nor its address. Where wgpu runs on Vulkan, this asks that,
 * and returns what it takes to ask again; otherwise NULL. */
vulkan_view *cmill_vulkan_describe(gpu_info *devices, size_t count);

/* For these two, `view` may be NULL. The first gives UINT64_MAX if Vulkan does not say. */
uint64_t cmill_vulkan_free_memory(const vulkan_view *view, WGPUAdapter adapter);
void cmill_vulkan_close(vulkan_view *view);

#endif
