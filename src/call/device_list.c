/* The public calls that list and describe a context's devices, and mark them broken. */
#include "base/sized.h"
#include "call/context.h"
#include "os/resources.h"

/* This is the selection `auto`, which lists every back end that does not need to be named. */
static const device_selection every_backend = {0};

cmill_status cmill_context_require_devices(cmill_context *context, cmill_error *error) {
    REQUIRE_POINTER(context, error);
    if (selection_is_auto(&context->selection)) return CMILL_OK;
    TRY(cmill_registry_discover(context->registry, &context->selection,
                                &(gpu_waiter){.error = error}));
    uint64_t devices;
    return cmill_registry_select(context->registry, &context->selection, &devices, error);
}

uint32_t cmill_device_count(cmill_context *context) {
    if (!context) return 0;
    cmill_registry_discover(context->registry, &every_backend, &(gpu_waiter){0});
    cmill_registry_discover(context->registry, &context->selection, &(gpu_waiter){0});
    return cmill_registry_count(context->registry);
}

/* Checks that there is a device of this number. It loads no runtime if the device is already
 * listed. */
static cmill_status require_device(cmill_context *context, uint32_t device, cmill_error *error) {
    REQUIRE_POINTER(context, error);
    if (device < cmill_registry_count(context->registry) || device < cmill_device_count(context))
        return CMILL_OK;
    return FAIL_INPUT(error, "there is no device %u; stay below cmill_device_count", device);
}

static cmill_device_info describe_cpu(const cmill_context *context) {
    return (cmill_device_info){.id = "cpu",
                               .name = context->identity.name,
                               .vendor = context->identity.vendor,
                               .isa = cmill_cpu_isa_name(context->features),
                               .memory = cmill_physical_memory(),
                               .threads = context->threads};
}

static cmill_device_info describe_gpu(const registry_entry *gpu) {
    return (cmill_device_info){.id = gpu->id,
                               .name = gpu->info->name,
                               .vendor = gpu->info->vendor,
                               .pci = gpu->info->pci[0] ? gpu->info->pci : NULL,
                               .memory = gpu->info->memory,
                               .runtime_order = gpu->info->runtime_order,
                               .software = gpu->info->software};
}

cmill_status cmill_device_describe(cmill_context *context, uint32_t device, cmill_device_info *info,
                                   cmill_error *error) {
    TRY(cmill_sized_check(info, "info", error));
    TRY(require_device(context, device, error));
    cmill_device_info ours = device == CPU_DEVICE
                                 ? describe_cpu(context)
                                 : describe_gpu(cmill_registry_entry(context->registry, device));
    uint64_t selected;
    cmill_registry_select(context->registry, &context->selection, &selected, NULL);
    ours.selected = selected & DEVICE_BIT(device);
    cmill_sized_write(info, &ours, sizeof ours);
    return CMILL_OK;
}

bool cmill_backend_unavailable(cmill_context *context, uint32_t index, const char **backend,
                               const char **reason) {
    if (!backend || !reason || cmill_device_count(context) == 0) return false;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        *backend = cmill_gpu_backends[i]->name;
        *reason = cmill_registry_trouble(context->registry, i, NULL);
        if (!*reason) continue;
        if (index == 0) return true;
        index--;
    }
    return false;
}

bool cmill_device_is_broken(cmill_context *context, uint32_t device, cmill_error *reason) {
    return require_device(context, device, NULL) == CMILL_OK &&
           cmill_registry_is_marked(context->registry, device, reason);
}

bool cmill_context_had_fault(cmill_context *context) {
    return context && cmill_registry_had_fault(context->registry);
}

cmill_status cmill_device_mark_broken(cmill_context *context, uint32_t device, const char *reason,
                                      cmill_error *error) {
    REQUIRE_POINTER(reason, error);
    TRY(require_device(context, device, error));
    if (device == CPU_DEVICE)
        return FAIL_INPUT(error, "the CPU checks the other devices, so it cannot be marked broken");
    cmill_registry_mark(context->registry, device, NULL, reason);
    return CMILL_OK;
}

cmill_status cmill_device_clear_broken(cmill_context *context, uint32_t device,
                                       cmill_error *error) {
    TRY(require_device(context, device, error));
    cmill_registry_clear(context->registry, device);
    return CMILL_OK;
}
