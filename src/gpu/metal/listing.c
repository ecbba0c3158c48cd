/* Loads Metal, and asks it for its devices. */
#include "gpu/metal/objc.h"
#include "os/library.h"

#include <stdlib.h>

/* The tests define both of these as the path of a stand-in library. */
#ifndef METAL_LIBRARY
#define METAL_LIBRARY "/System/Library/Frameworks/Metal.framework/Metal"
#define OBJC_LIBRARY "/usr/lib/libobjc.A.dylib"
#endif

static cmill_status load_runtime(gpu_listing *listing) {
    static const char *const runtime_functions[] = {"objc_msgSend",
                                                    "sel_registerName",
                                                    "objc_getClass",
                                                    "objc_autoreleasePoolPush",
                                                    "objc_autoreleasePoolPop",
                                                    NULL};
    cmill_error *trouble = &listing->trouble;
    void *objc = cmill_library_open((const char *[]){OBJC_LIBRARY, NULL}, trouble);
    void *metal = objc ? cmill_library_open((const char *[]){METAL_LIBRARY, NULL}, trouble) : NULL;
    if (!metal) return CMILL_ERROR_DEVICE;
    metal_api *api = malloc(sizeof *api);
    if (!api) return FAIL_MEMORY(trouble, "Metal");
    listing->runtime = api;
    TRY(cmill_library_bind(objc, api, runtime_functions, trouble));
    /* Unlike asking for the default device, this function needs no window server. */
    return cmill_library_bind(metal, &api->copy_all_devices,
                              (const char *[]){"MTLCopyAllDevices", NULL}, trouble);
}

static void add_device(gpu_listing *listing, objc_id device) {
    const metal_api *api = listing->runtime;
    gpu_info info = {.vendor = "Metal",
                     .largest_group = LARGEST_GROUP,
                     .max_groups = INT32_MAX / LARGEST_GROUP,
                     .threads = 32768, /* a guess, since Metal does not count cores */
                     .native = device};
    cmill_gpu_set_name(info.name, sizeof info.name, text_of(api, SEND(objc_id, device, "name")),
                       SIZE_MAX);
    /* This method came with macOS 11, as did the version of the language that allows 64-bit
     * integers in buffers. Check for it first, since sending an unknown message would abort the
     * process. */
    if (!SEND_WITH(objc_bool, device, "respondsToSelector:", (objc_selector),
                   api->selector("supportsDynamicLibraries"))) {
        cmill_listing_add(listing, &info, "needs macOS 11 or later");
        return;
    }
    info.memory = SEND(uint64_t, device, "recommendedMaxWorkingSetSize");
    info.largest_buffer = SEND(ns_uinteger, device, "maxBufferLength");
    info.shares_host_memory = SEND(objc_bool, device, "hasUnifiedMemory");
    const bool has_room =
        SEND(ns_uinteger, device, "maxThreadgroupMemoryLength") >= GROUP_MEMORY_NEEDED;
    if (cmill_listing_add(listing, &info, has_room ? NULL : "has under 16 KiB of group memory"))
        SEND(objc_id, device, "retain");
}

void cmill_metal_list(gpu_listing *listing) {
    if (load_runtime(listing) != CMILL_OK) return;
    const metal_api *api = listing->runtime;
    void *pool = api->push_pool();
    objc_id devices = api->copy_all_devices();
    const ns_uinteger count = SEND(ns_uinteger, devices, "count");
    for (ns_uinteger i = 0; i < count; i++)
        add_device(listing, SEND_WITH(objc_id, devices, "objectAtIndex:", (ns_uinteger), i));
    if (count == 0) cmill_error_format(&listing->trouble, "Metal has no device");
    release_object(api, devices);
    api->pop_pool(pool);
}

void cmill_metal_forget(gpu_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        release_object(listing->runtime, listing->devices[i].native);
    free(listing->runtime);
}
