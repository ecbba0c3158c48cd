/* Loads the CUDA driver, and asks it for its devices. */
#include "gpu/cuda/api.h"

#include "os/gpu_watchdog.h"

#include <stdlib.h>

/* A compute capability is written as 10 * major + minor. */
enum { NVIDIA = 0x10de, OLDEST_CAPABILITY = 75, OLDEST_WITH_TENSOR_PRODUCT = 80 };

static uint32_t attribute(const cuda_api *cu, CUdevice device, CUdevice_attribute which) {
    int value = 0;
    return cu->cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

#define ATTRIBUTE(name) attribute(cu, device, CU_DEVICE_ATTRIBUTE_##name)

static cmill_status add_device(gpu_listing *listing, int ordinal, cmill_error *error) {
    const cuda_api *cu = listing->runtime;
    CUdevice device;
    char name[256] = "";
    size_t memory;
    TRY(CUDA_CALL(cuDeviceGet, &device, ordinal));
    TRY(CUDA_CALL(cuDeviceGetName, name, sizeof name - 1, device));
    TRY(CUDA_CALL(cuDeviceTotalMem, &memory, device));
    gpu_info info = {
        .vendor = "NVIDIA",
        .vendor_id = NVIDIA,
        .memory = memory,
        .largest_buffer = memory,
        .smallest_group = LARGEST_GROUP,
        .largest_group = LARGEST_GROUP,
        .max_groups = INT32_MAX / LARGEST_GROUP,
        .threads = ATTRIBUTE(MULTIPROCESSOR_COUNT) * ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR),
        .shares_host_memory = ATTRIBUTE(INTEGRATED),
        /* A watchdog would kill a resident kernel. */
        .has_ring = !ATTRIBUTE(KERNEL_EXEC_TIMEOUT) && (!HAS_GPU_WATCHDOG || ATTRIBUTE(TCC_DRIVER)),
        .has_pointers = true,
        .native = (void *)(intptr_t)device};
    cmill_gpu_set_name(info.name, sizeof info.name, name, sizeof name);
    cmill_gpu_set_pci(&info, ATTRIBUTE(PCI_DOMAIN_ID), ATTRIBUTE(PCI_BUS_ID),
                      ATTRIBUTE(PCI_DEVICE_ID), 0);
    const uint32_t capability =
        10 * ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) + ATTRIBUTE(COMPUTE_CAPABILITY_MINOR);
    info.has_tensor_cores = capability >= OLDEST_WITH_TENSOR_PRODUCT;
    cmill_listing_add(
        listing, &info,
        capability < OLDEST_CAPABILITY ? "is older than compute capability 7.5; use opencl" : NULL);
    return CMILL_OK;
}

/* Checks that the driver is new enough. A driver runs code from any toolkit of its own major
 * version or an earlier one. */
static cmill_status check_version(gpu_listing *listing, void *library) {
    __typeof__(cuDriverGetVersion) *get_version;
    TRY(cmill_library_bind(library, &get_version, (const char *[]){"cuDriverGetVersion", NULL},
                           &listing->trouble));
    int version = 0;
    /* If even this fails, cuInit will give a better explanation. */
    if (get_version(&version) != CUDA_SUCCESS) return CMILL_OK;
    if (version / 1000 >= CUDA_VERSION / 1000) return CMILL_OK;
    listing->kind = UNSUITABLE;
    return FAIL(
        &listing->trouble, CMILL_ERROR_DEVICE,
        "the driver has CUDA %d.%d, but this build needs %d; upgrade the driver, or use opencl",
        version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
}

static cmill_status start_driver(gpu_listing *listing) {
    const cuda_api *cu = listing->runtime;
    cmill_error *trouble = &listing->trouble;
    const CUresult code = cu->cuInit(0);
    if (code == CUDA_ERROR_STUB_LIBRARY)
        return FAIL(trouble, CMILL_ERROR_DEVICE,
                    CUDA_FILE " is the toolkit's stub; install NVIDIA's driver");
    if (code == CUDA_ERROR_NO_DEVICE)
        return FAIL(trouble, CMILL_ERROR_DEVICE,
                    "the driver has no device, or CUDA_VISIBLE_DEVICES hides them");
    if (code != CUDA_SUCCESS) listing->kind = DRIVER_FAULT;
    if (code == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        return FAIL(
            trouble, CMILL_ERROR_DEVICE,
            "the driver's library and kernel module differ in version; reboot after an upgrade");
    return cmill_cuda_check(cu, code, "cuInit", trouble);
}

static cmill_status load_runtime(gpu_listing *listing) {
    static const char *const functions[] = {CUDA_FUNCTIONS(FUNCTION_NAME) NULL};
    cmill_error *trouble = &listing->trouble;
    void *library = cmill_library_open((const char *[]){CUDA_FILE, NULL}, trouble);
    if (!library)
        return FAIL(trouble, CMILL_ERROR_DEVICE, "%s; install NVIDIA's driver", trouble->message);
    TRY(check_version(listing, library));
    listing->runtime = malloc(sizeof(cuda_api));
    if (!listing->runtime) return FAIL_MEMORY(trouble, "CUDA");
    TRY(cmill_library_bind(library, listing->runtime, functions, trouble));
    return start_driver(listing);
}

void cmill_cuda_list(gpu_listing *listing) {
    if (load_runtime(listing) != CMILL_OK) return;
    const cuda_api *cu = listing->runtime;
    cmill_error *error = &listing->trouble;
    int count = 0;
    if (cmill_listing_check(listing, CUDA_CALL(cuDeviceGetCount, &count)) != CMILL_OK) return;
    if (count == 0) cmill_error_format(error, "the driver has no device");
    for (int ordinal = 0; ordinal < count; ordinal++) {
        /* A device keeps its number even if the one before it could not be queried. */
        listing->next_order = (uint32_t)ordinal;
        cmill_listing_check(listing, add_device(listing, ordinal, error));
    }
}
