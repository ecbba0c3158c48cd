/* A Vulkan driver that passes calls to lavapipe. FAULTY_VULKAN says how it misbehaves:
 *
 *     crowded        other programs leave 1 MiB of the memory budget
 *     lost_at_build  the device is lost when a pipeline is made
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

static VkResult (*real_negotiate)(uint32_t *version);
static PFN_vkGetInstanceProcAddr real_instance_function;
static _Atomic PFN_vkVoidFunction real_device_function, real_memory, real_submit, real_counter,
    real_pipelines;
static atomic_bool is_lost;
static atomic_bool has_polled; /* Before that, wgpu makes pipelines of its own. */

__attribute__((constructor)) static void start(void) {
    void *driver = dlopen(REAL_DRIVER, RTLD_NOW | RTLD_LOCAL);
    memcpy(&real_negotiate, &(void *){dlsym(driver, "vk_icdNegotiateLoaderICDInterfaceVersion")},
           sizeof driver);
    memcpy(&real_instance_function, &(void *){dlsym(driver, "vk_icdGetInstanceProcAddr")},
           sizeof driver);
}

static bool fault_is(const char *name) {
    const char *wanted = getenv("FAULTY_VULKAN");
    return wanted && strcmp(wanted, name) == 0;
}

static void describe_memory(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties2 *memory) {
    ((PFN_vkGetPhysicalDeviceMemoryProperties2)real_memory)(card, memory);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *heaps = memory->pNext;
    if (!fault_is("crowded") || !heaps ||
        heaps->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)
        return;
    for (size_t i = 0; i < memory->memoryProperties.memoryHeapCount; i++)
        heaps->heapBudget[i] = heaps->heapUsage[i] + (1 << 20);
}

static VkResult make_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                               const VkComputePipelineCreateInfo *wanted,
                               const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
    if (fault_is("lost_at_build") && has_polled) is_lost = true;
    if (is_lost) return VK_ERROR_DEVICE_LOST;
    return ((PFN_vkCreateComputePipelines)real_pipelines)(device, cache, count, wanted, allocator,
                                                          pipelines);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *work, VkFence fence) {
    return is_lost ? VK_ERROR_DEVICE_LOST
                   : ((PFN_vkQueueSubmit)real_submit)(queue, count, work, fence);
}

static VkResult read_counter(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    has_polled = true;
    return is_lost ? VK_ERROR_DEVICE_LOST
                   : ((PFN_vkGetSemaphoreCounterValue)real_counter)(device, semaphore, value);
}

static PFN_vkVoidFunction find_device_function(VkDevice device, const char *name);

/* Returns our replacement for a Vulkan function, or the real one if we have none. The name may end
 * in KHR. */
static PFN_vkVoidFunction intercept(const char *name, PFN_vkVoidFunction real) {
    const struct {
        const char *name;
        _Atomic PFN_vkVoidFunction *real;
        PFN_vkVoidFunction ours;
    } functions[] = {
        {"vkGetDeviceProcAddr", &real_device_function, (PFN_vkVoidFunction)find_device_function},
        {"vkGetPhysicalDeviceMemoryProperties2", &real_memory, (PFN_vkVoidFunction)describe_memory},
        {"vkCreateComputePipelines", &real_pipelines, (PFN_vkVoidFunction)make_pipelines},
        {"vkQueueSubmit", &real_submit, (PFN_vkVoidFunction)submit},
        {"vkGetSemaphoreCounterValue", &real_counter, (PFN_vkVoidFunction)read_counter}};
    for (size_t i = 0; real && i < sizeof functions / sizeof *functions; i++) {
        const size_t length = strlen(functions[i].name);
        if (strncmp(name, functions[i].name, length) != 0) continue;
        if (name[length] && strcmp(name + length, "KHR") != 0) continue;
        *functions[i].real = real;
        return functions[i].ours;
    }
    return real;
}

static PFN_vkVoidFunction find_device_function(VkDevice device, const char *name) {
    return intercept(name, ((PFN_vkGetDeviceProcAddr)real_device_function)(device, name));
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name);
PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    return intercept(name, real_instance_function(instance, name));
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version);
VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    return real_negotiate(version);
}
