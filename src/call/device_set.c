/* Takes GPUs out of a call's devices, and decides whether the call can go on without them. */
#include "call/device_set.h"

void cmill_devices_use_pinned(api_call *call) {
    gpu_queue *queue = call->context->pinned_queue;
    if (!queue) return;
    const uint32_t device = cmill_queue_traits(queue)->device;
    call->queues[device] = cmill_queue_retain(queue);
    call->devices = DEVICE_BIT(device);
}

static void remove_device(api_call *call, uint32_t device) {
    cmill_queue_release(call->queues[device]);
    call->queues[device] = NULL;
    call->devices &= ~DEVICE_BIT(device);
}

cmill_status cmill_devices_drop(api_call *call, uint32_t device, cmill_status status,
                                const cmill_error *failure, cmill_error *error) {
    const cmill_context *context = call->context;
    const char *reason = failure->message;
    const bool is_auto = selection_is_auto(&context->selection);
    const bool is_fault = status == CMILL_ERROR_DEVICE;
    const bool lacks_room =
        status == CMILL_ERROR_TOO_LARGE || (status == CMILL_ERROR_BUDGET && is_auto);
    if (context->pinned || !(is_fault || lacks_room)) {
        if (error) *error = *failure;
        return status;
    }

    /* Only the call that marks a GPU broken warns of it. A GPU with no queue was marked before. */
    bool should_warn = !is_fault;
    if (is_fault && call->queues[device])
        should_warn = cmill_registry_mark(context->registry, device, call->queues[device], reason);
    remove_device(call, device);
    if (is_auto && !call->devices) call->devices = DEVICE_BIT(CPU_DEVICE);
    const registry_entry *gpu = cmill_registry_entry(context->registry, device);
    if (!call->devices || (is_fault && !is_auto))
        return FAIL(error, status, "%s (%s) %s: %.700s" DEVICE_ADVICE, gpu->id, gpu->info->name,
                    is_fault ? "failed" : "has no room", reason);
    cmill_error warning;
    cmill_error_format(&warning, "%s (%s) %s: %.700s; going on without it", gpu->id,
                       gpu->info->name, is_fault ? "is marked broken" : "has no room", reason);
    if (should_warn) cmill_call_warn(call, warning.message);
    return CMILL_OK;
}

void cmill_devices_keep(api_call *call, uint64_t devices) {
    FOR_EACH_GPU(device, call->devices & ~devices) remove_device(call, device);
    if (!call->devices) call->devices = DEVICE_BIT(CPU_DEVICE);
}

void cmill_devices_prefer_own_memory(api_call *call) {
    uint64_t dedicated = 0;
    FOR_EACH_GPU(device, call->devices) {
        if (!cmill_queue_traits(call->queues[device])->info->shares_host_memory)
            dedicated |= DEVICE_BIT(device);
    }
    if (dedicated && selection_is_auto(&call->context->selection))
        cmill_devices_keep(call, dedicated);
}

int32_t cmill_devices_checked(const api_call *call) {
    if (!GPUS_OF(call->run.devices)) return CMILL_CHECKED_NONE;
    return call->context->check_all ? CMILL_CHECKED_ALL : CMILL_CHECKED_SAMPLE;
}
