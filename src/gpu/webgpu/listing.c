/* Loads wgpu-native, and asks it for its adapters. */
#include "gpu/webgpu/api.h"
#include "os/environment.h"
#include "os/resources.h"

#include <stdlib.h>

/* Only this major version is accepted, because the layout of wgpu's structs changes between
 * them. */
enum { WGPU_VERSION = 27 };

#define NATIVE_APIS (WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal)

static void *open_library(cmill_error *error) {
    const char *chosen = cmill_environment("CHECKMILL_WGPU_LIBRARY");
    if (chosen) return cmill_library_open((const char *[]){chosen, NULL}, error);
    static const char *const names[] = {
#ifdef BUILT_WGPU_LIBRARY
        BUILT_WGPU_LIBRARY,
#endif
        WGPU_FILES, NULL};
    return cmill_library_open(names, error);
}

static cmill_status load_runtime(gpu_listing *listing) {
    static const char *const functions[] = {WEBGPU_FUNCTIONS(FUNCTION_NAME) NULL};
    cmill_error *trouble = &listing->trouble;
    void *library = open_library(trouble);
    if (!library)
        return FAIL(trouble, CMILL_ERROR_DEVICE,
                    "%s; install wgpu-native %d, or name its file in CHECKMILL_WGPU_LIBRARY",
                    trouble->message, WGPU_VERSION);
    uint32_t (*get_version)(void);
    TRY(cmill_library_bind(library, &get_version, (const char *[]){"wgpuGetVersion", NULL},
                           trouble));
    if (get_version() >> 24 != WGPU_VERSION)
        return FAIL(trouble, CMILL_ERROR_DEVICE, "wgpu-native has version %u; install version %d",
                    get_version() >> 24, WGPU_VERSION);
    webgpu_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) return FAIL_MEMORY(trouble, "WebGPU");
    listing->runtime = runtime;
    TRY(cmill_library_bind(library, &runtime->api, functions, trouble));
    const WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                       .backends = NATIVE_APIS};
    runtime->instance =
        runtime->api.wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    return runtime->instance ? CMILL_OK : FAIL(trouble, CMILL_ERROR_DEVICE, "wgpu did not start");
}

/* Returns why an adapter cannot run the kernels, or NULL if it can. */
static const char *why_unfit(const webgpu_api *api, WGPUAdapter adapter, const WGPULimits *limits) {
    if (!api->wgpuAdapterHasFeature(adapter, FEATURE_INT64)) return "lacks 64-bit integers";
    if (limits->maxStorageBuffersPerShaderStage < MAX_KERNEL_BUFFERS)
        return "cannot give a kernel 9 buffers";
    if (limits->maxComputeWorkgroupStorageSize < GROUP_MEMORY_NEEDED)
        return "has under 16 KiB of group memory";
    return NULL;
}

/* WebGPU does not count cores, so the threads that keep an adapter busy are a guess. */
static uint32_t guess_threads(WGPUAdapterType type) {
    if (type == WGPUAdapterType_CPU) return 1024;
    return type == WGPUAdapterType_DiscreteGPU ? 131072 : 16384;
}

/* Returns false if the adapter is left out of the listing. */
static bool add_adapter(gpu_listing *listing, WGPUAdapter adapter) {
    const webgpu_api *api = &((webgpu_runtime *)listing->runtime)->api;
    WGPUAdapterInfo facts = {0};
    WGPULimits limits = {0};
    api->wgpuAdapterGetInfo(adapter, &facts);
    api->wgpuAdapterGetLimits(adapter, &limits);
    const bool software = facts.adapterType == WGPUAdapterType_CPU;
    const bool discrete = facts.adapterType == WGPUAdapterType_DiscreteGPU;
    gpu_info info = {
        .vendor_id = facts.vendorID,
        .memory = min_u64(limits.maxBufferSize, cmill_physical_memory()),
        .largest_buffer = min_u64(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
        .largest_group = (uint32_t)min_u64(limits.maxComputeInvocationsPerWorkgroup,
                                           limits.maxComputeWorkgroupSizeX),
        .max_groups =
            (uint32_t)min_u64(limits.maxComputeWorkgroupsPerDimension, INT32_MAX / LARGEST_GROUP),
        .threads = guess_threads(facts.adapterType),
        .software = software,
        .shares_host_memory = !discrete,
        .native = adapter};
    cmill_gpu_set_name(info.name, sizeof info.name, facts.device.data, view_length(facts.device));
    cmill_gpu_set_name(info.vendor, sizeof info.vendor, facts.vendor.data,
                       view_length(facts.vendor));
    api->wgpuAdapterInfoFreeMembers(facts);
    return cmill_listing_add(listing, &info, why_unfit(api, adapter, &limits));
}

void cmill_webgpu_list(gpu_listing *listing) {
    if (load_runtime(listing) != CMILL_OK) return;
    webgpu_runtime *runtime = listing->runtime;
    const webgpu_api *api = &runtime->api;
    const WGPUInstanceEnumerateAdapterOptions options = {.backends = NATIVE_APIS};
    /* The second call takes no limit, so leave room for a card that appears in between. */
    size_t count = api->wgpuInstanceEnumerateAdapters(runtime->instance, &options, NULL);
    WGPUAdapter *adapters = calloc(count + MAX_DEVICES, sizeof(WGPUAdapter));
    if (!adapters) {
        cmill_error_format(&listing->trouble, "out of memory for the list of adapters");
        return;
    }
    count = api->wgpuInstanceEnumerateAdapters(runtime->instance, &options, adapters);
    for (size_t i = 0; i < count; i++)
        if (!add_adapter(listing, adapters[i])) api->wgpuAdapterRelease(adapters[i]);
    free(adapters);
    runtime->vulkan = cmill_vulkan_describe(listing->devices, listing->count);
    if (count == 0)
        cmill_error_format(&listing->trouble,
                           "wgpu has no adapter; install the card's Vulkan driver");
}

void cmill_webgpu_forget(gpu_listing *listing) {
    webgpu_runtime *runtime = listing->runtime;
    for (size_t i = 0; i < listing->count; i++)
        runtime->api.wgpuAdapterRelease(listing->devices[i].native);
    cmill_vulkan_close(runtime->vulkan);
    if (runtime->instance) runtime->api.wgpuInstanceRelease(runtime->instance);
    free(runtime);
}
