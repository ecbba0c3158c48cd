/* Loads OpenCL, and asks each platform for its devices. */
#include "gpu/opencl/api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 32, MAX_EXTENSION_LIST = 16384 };

/* These values are from OpenCL extensions, whose headers macOS lacks. */
enum {
    NO_PLATFORM_KHR = -1001,
    PCI_BUS_INFO_KHR = 0x410F,
    PCI_BUS_NV = 0x4008,
    PCI_SLOT_NV = 0x4009,
    PCI_DOMAIN_NV = 0x400A,
    TOPOLOGY_AMD = 0x4037,
    TOPOLOGY_IS_PCIE_AMD = 1,
    BOARD_NAME_AMD = 0x4038,
};

typedef struct {
    const opencl_api *cl;
    cl_device_id id;
} device_query;

static bool ask(device_query query, cl_device_info what, void *answer, size_t size) {
    return query.cl->clGetDeviceInfo(query.id, what, size, answer, NULL) == CL_SUCCESS;
}

/* Asks for a whole number of any width, on a little-endian host. Returns 0 if the driver does not
 * say. */
static uint64_t ask_number(device_query query, cl_device_info what) {
    uint64_t number = 0;
    return ask(query, what, &number, sizeof number) ? number : 0;
}

static void ask_name(device_query query, cl_device_info what, char *name, size_t size) {
    char text[1024] = "";
    if (ask(query, what, text, sizeof text) && text[0])
        cmill_gpu_set_name(name, size, text, sizeof text);
}

/* Asks through the Khronos extension, or else through NVIDIA's or AMD's. AMD's does not give the
 * domain. */
static void find_pci_address(device_query query, const char *extensions, gpu_info *info) {
    cl_uint khr[4]; /* domain, bus, device, function */
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, device, function;
    } amd;
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        ask(query, PCI_BUS_INFO_KHR, khr, sizeof khr)) {
        cmill_gpu_set_pci(info, khr[0], khr[1], khr[2], khr[3]);
    } else if (strstr(extensions, "cl_nv_device_attribute_query") &&
               ask(query, PCI_BUS_NV, &khr[1], sizeof khr[1])) {
        const uint32_t slot = (uint32_t)ask_number(query, PCI_SLOT_NV);
        cmill_gpu_set_pci(info, (uint32_t)ask_number(query, PCI_DOMAIN_NV), khr[1], slot >> 3,
                          slot & 7);
    } else if (strstr(extensions, "cl_amd_device_attribute_query") &&
               ask(query, TOPOLOGY_AMD, &amd, sizeof amd) && amd.type == TOPOLOGY_IS_PCIE_AMD) {
        cmill_gpu_set_pci(info, 0, amd.bus, amd.device, amd.function);
        info->pci_domain_is_guessed = true;
    }
}

/* Returns why a device cannot run the kernels, or NULL if it can. */
static const char *why_unfit(device_query query, const char *extensions) {
    char version[64] = "", profile[64] = "";
    ask_name(query, CL_DEVICE_VERSION, version, sizeof version);
    ask_name(query, CL_DEVICE_PROFILE, profile, sizeof profile);
    if (strcmp(version, "OpenCL 1.2") < 0) return "lacks OpenCL 1.2";
    if (!ask_number(query, CL_DEVICE_AVAILABLE)) return "is not available";
    if (!ask_number(query, CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
    if (!ask_number(query, CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
    if (strcmp(profile, "FULL_PROFILE") != 0 && !strstr(extensions, "cles_khr_int64"))
        return "lacks 64-bit integers";
    if (ask_number(query, CL_DEVICE_LOCAL_MEM_SIZE) < GROUP_MEMORY_NEEDED)
        return "has under 16 KiB of group memory";
    return NULL;
}

static void add_device(gpu_listing *listing, cl_device_id id, uint32_t platform) {
    enum { THREADS_PER_GPU_UNIT = 2048, THREADS_PER_CORE = 512 };
    const device_query query = {listing->runtime, id};
    const bool software = ask_number(query, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    const uint64_t units = max_u64(ask_number(query, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    gpu_info info = {
        .name = "a nameless device",
        .vendor_id = (uint32_t)ask_number(query, CL_DEVICE_VENDOR_ID),
        .driver = platform,
        .memory = ask_number(query, CL_DEVICE_GLOBAL_MEM_SIZE),
        .largest_buffer = ask_number(query, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .largest_group =
            (uint32_t)min_u64(ask_number(query, CL_DEVICE_MAX_WORK_GROUP_SIZE), LARGEST_GROUP),
        .max_groups = INT32_MAX / LARGEST_GROUP,
        .threads = (uint32_t)units * (software ? THREADS_PER_CORE : THREADS_PER_GPU_UNIT),
        .software = software,
        .shares_host_memory = software || ask_number(query, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .native = id};
    char extensions[MAX_EXTENSION_LIST] = "";
    ask(query, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions - 1);
    ask_name(query, CL_DEVICE_NAME, info.name, sizeof info.name);
    /* AMD gives the chip's name, such as gfx1100, as the device's. Users know the board's name. */
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        ask_name(query, BOARD_NAME_AMD, info.name, sizeof info.name);
    ask_name(query, CL_DEVICE_VENDOR, info.vendor, sizeof info.vendor);
    find_pci_address(query, extensions, &info);
    cmill_listing_add(listing, &info, why_unfit(query, extensions));
}

static void add_platform(gpu_listing *listing, cl_platform_id platform, uint32_t number) {
    const opencl_api *cl = listing->runtime;
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    const cl_int code = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU,
                                           MAX_DEVICES, ids, &count);
    if (code == CL_DEVICE_NOT_FOUND) return;
    if (cmill_opencl_check(code, "clGetDeviceIDs", &listing->trouble) != CMILL_OK) {
        char name[128] = "a platform";
        cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
        cmill_fail_in(&listing->trouble, CMILL_ERROR_DEVICE, name);
        listing->kind = DRIVER_FAULT;
        return;
    }
    for (size_t i = 0; i < min_u64(count, MAX_DEVICES); i++) add_device(listing, ids[i], number);
}

static cmill_status load_runtime(gpu_listing *listing) {
    static const char *const names[] = {OPENCL_FILES, NULL};
    static const char *const functions[] = {OPENCL_FUNCTIONS(FUNCTION_NAME) NULL};
    cmill_error *trouble = &listing->trouble;
    void *library = cmill_library_open(names, trouble);
    if (!library)
        return FAIL(trouble, CMILL_ERROR_DEVICE, "%s; install the card's OpenCL driver",
                    trouble->message);
    listing->runtime = malloc(sizeof(opencl_api));
    if (!listing->runtime) return FAIL_MEMORY(trouble, "OpenCL");
    return cmill_library_bind(library, listing->runtime, functions, trouble);
}

void cmill_opencl_list(gpu_listing *listing) {
    if (load_runtime(listing) != CMILL_OK) return;
    const opencl_api *cl = listing->runtime;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = cl->clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (code != NO_PLATFORM_KHR)
        cmill_listing_check(listing,
                            cmill_opencl_check(code, "clGetPlatformIDs", &listing->trouble));
    if (code != CL_SUCCESS) count = 0;
    for (uint32_t i = 0; i < min_u64(count, MAX_PLATFORMS); i++)
        add_platform(listing, platforms[i], i);
    if (listing->count == 0 && !listing->trouble.message[0])
        cmill_error_format(&listing->trouble, "%s; install the card's OpenCL driver",
                           count ? "no driver has a device"
                                 : "no driver is installed, or none would load");
}
