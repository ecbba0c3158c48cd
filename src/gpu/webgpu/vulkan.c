/* Asks Vulkan for what WebGPU does not say about its adapters: their memory size, their free memory
 * and their PCI address. A build without Vulkan's headers goes without. */
#include "gpu/webgpu/api.h"

#ifndef HAVE_VULKAN

vulkan_view *cmill_vulkan_describe(gpu_info *devices, size_t count) {
    (void)devices;
    (void)count;
    return NULL;
}

uint64_t cmill_vulkan_free_memory(const vulkan_view *view, WGPUAdapter adapter) {
    (void)view;
    (void)adapter;
    return UINT64_MAX;
}

void cmill_vulkan_close(vulkan_view *view) {
    (void)view;
}

#else

#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#define VULKAN_FUNCTIONS(X)                                                                        \
    X(vkCreateInstance)                                                                            \
    X(vkDestroyInstance)                                                                           \
    X(vkEnumeratePhysicalDevices)                                                                  \
    X(vkEnumerateDeviceExtensionProperties)                                                        \
    X(vkGetPhysicalDeviceProperties)                                                               \
    X(vkGetPhysicalDeviceProperties2)                                                              \
    X(vkGetPhysicalDeviceMemoryProperties)                                                         \
    X(vkGetPhysicalDeviceMemoryProperties2)

typedef struct {
    VULKAN_FUNCTIONS(FUNCTION_POINTER)
} vulkan_api;

/* A card whose driver has VK_EXT_memory_budget. */
typedef struct {
    WGPUAdapter adapter;
    VkPhysicalDevice card;
    size_t heap; /* the index of the largest heap in the device's own memory */
} budgeted_card;

struct vulkan_view {
    vulkan_api api;
    VkInstance instance;
    size_t count;
    budgeted_card cards[MAX_DEVICES];
};

static bool has_extension(const vulkan_api *vk, VkPhysicalDevice card, const char *name) {
    uint32_t count = 0;
    vk->vkEnumerateDeviceExtensionProperties(card, NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    bool found = false;
    if (extensions && vk->vkEnumerateDeviceExtensionProperties(card, NULL, &count, extensions) >= 0)
        for (size_t i = 0; i < count; i++)
            if (strcmp(extensions[i].extensionName, name) == 0) found = true;
    free(extensions);
    return found;
}

static void describe_card(vulkan_view *view, VkPhysicalDevice card, uint32_t version,
                          gpu_info *info) {
    const vulkan_api *vk = &view->api;
    VkPhysicalDeviceMemoryProperties memory;
    vk->vkGetPhysicalDeviceMemoryProperties(card, &memory);
    info->memory = 0;
    size_t heap = 0;
    for (size_t i = 0; i < memory.memoryHeapCount; i++) {
        const VkMemoryHeap each = memory.memoryHeaps[i];
        if (!(each.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) || each.size <= info->memory) continue;
        info->memory = each.size;
        heap = i;
    }

    if (version < VK_API_VERSION_1_1) return;
    if (has_extension(vk, card, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        view->cards[view->count++] = (budgeted_card){info->native, card, heap};
    if (info->software || !has_extension(vk, card, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) return;
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    vk->vkGetPhysicalDeviceProperties2(
        card, &(VkPhysicalDeviceProperties2){
                  .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &pci});
    cmill_gpu_set_pci(info, pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction);
}

/* Matches Vulkan's cards with wgpu's devices by name, and describes each. wgpu lists cards in
 * Vulkan's order, so several cards of one name are paired in that order. */
static void describe_cards(vulkan_view *view, gpu_info *devices, size_t count) {
    const vulkan_api *vk = &view->api;
    VkPhysicalDevice cards[MAX_DEVICES];
    uint32_t card_count = MAX_DEVICES;
    if (vk->vkEnumeratePhysicalDevices(view->instance, &card_count, cards) < 0) return;
    bool paired[MAX_DEVICES] = {false};
    for (size_t card = 0; card < card_count; card++) {
        VkPhysicalDeviceProperties facts;
        vk->vkGetPhysicalDeviceProperties(cards[card], &facts);
        char name[sizeof devices->name];
        cmill_gpu_set_name(name, sizeof name, facts.deviceName, sizeof facts.deviceName);
        size_t i = 0;
        while (i < count && (paired[i] || strcmp(devices[i].name, name) != 0)) i++;
        if (i == count) continue;
        paired[i] = true;
        describe_card(view, cards[card], facts.apiVersion, &devices[i]);
    }
}

static bool open_view(vulkan_view *view) {
    static const char *const functions[] = {VULKAN_FUNCTIONS(FUNCTION_NAME) NULL};
    /* Use only the Vulkan loader that wgpu has already loaded, because another might see different
     * drivers. */
    void *library = cmill_library_find_loaded(VULKAN_FILE);
    if (!library || cmill_library_bind(library, &view->api, functions, NULL) != CMILL_OK)
        return false;
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo wanted = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
    return view->api.vkCreateInstance(&wanted, NULL, &view->instance) == VK_SUCCESS;
}

vulkan_view *cmill_vulkan_describe(gpu_info *devices, size_t count) {
    vulkan_view *view = count ? calloc(1, sizeof *view) : NULL;
    if (!view || !open_view(view)) {
        free(view);
        return NULL;
    }
    describe_cards(view, devices, count);
    return view;
}

/* Vulkan's budget is the memory that this process may have in all, given what other processes
 * hold. */
static uint64_t unused_budget(const vulkan_api *vk, const budgeted_card *card) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT heaps = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    vk->vkGetPhysicalDeviceMemoryProperties2(
        card->card,
        &(VkPhysicalDeviceMemoryProperties2){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, .pNext = &heaps});
    const uint64_t budget = heaps.heapBudget[card->heap];
    return budget - min_u64(budget, heaps.heapUsage[card->heap]);
}

uint64_t cmill_vulkan_free_memory(const vulkan_view *view, WGPUAdapter adapter) {
    if (!view) return UINT64_MAX;
    for (size_t i = 0; i < view->count; i++)
        if (view->cards[i].adapter == adapter) return unused_budget(&view->api, &view->cards[i]);
    return UINT64_MAX;
}

void cmill_vulkan_close(vulkan_view *view) {
    if (view) view->api.vkDestroyInstance(view->instance, NULL);
    free(view);
}

#endif
