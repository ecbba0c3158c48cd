/* Decides whether a call uses GPUs, and then finds, opens and tests them. */
#include "call/call_devices.h"

#include "os/clock.h"

static cmill_status test_device(api_call *gpu_call, gpu_queue *queue, const void *test) {
    (void)queue;
    cmill_run run = gpu_call->run;
    return cmill_self_test_run(test, gpu_call->context, &run, gpu_call->error);
}

/* Warns, once in the life of the context, of each back end whose trouble is at least `min_kind`. */
static void warn_of_trouble(api_call *call, trouble_kind min_kind) {
    const cmill_context *context = call->context;
    for (size_t backend = 0; backend < BACKEND_COUNT; backend++) {
        trouble_kind kind = NOTHING_THERE;
        const char *trouble = cmill_registry_trouble(context->registry, backend, &kind);
        if (kind < min_kind) continue;
        if (!cmill_registry_claim_warning(context->registry, backend)) continue;
        cmill_error warning;
        cmill_error_format(&warning, "%s: %s; going on without it",
                           cmill_gpu_backends[backend]->name, trouble);
        cmill_call_warn(call, warning.message);
    }
}

/* Lists the selected back ends, opens their GPUs, and tests those that have not passed `test`
 * yet. */
static cmill_status start_devices(api_call *call, const self_test *test) {
    const cmill_context *context = call->context;
    const gpu_waiter waiter = cmill_call_waiter(call, "finding devices");
    TRY(cmill_registry_discover(context->registry, &context->selection, &waiter));
    uint64_t selected, untested = 0;
    TRY(cmill_registry_select(context->registry, &context->selection, &selected, call->error));
    selected &= ~context->others_gpus;
    call->devices = selected;
    if (selection_is_auto(&context->selection)) {
        /* Under `auto` the CPU takes no share of the work if there is a GPU. */
        if (GPUS_OF(selected)) call->devices = GPUS_OF(selected);
        /* Warn of an unsuitable card only if no back end has found a usable one. */
        warn_of_trouble(call, GPUS_OF(selected) ? DRIVER_FAULT : UNSUITABLE);
    }
    FOR_EACH_GPU(device, selected) {
        cmill_error error;
        const cmill_status status =
            cmill_registry_open(context->registry, device, &call->queues[device], &error);
        if (status != CMILL_OK)
            TRY(cmill_devices_drop(call, device, status, &error, call->error));
        else if (!cmill_queue_has_passed(call->queues[device], test))
            untested |= DEVICE_BIT(device);
    }
    const per_gpu_task testing = {
        .name = "testing devices", .unit = "steps", .run = test_device, .state = test};
    TRY(cmill_devices_run_each(call, untested, &testing));
    FOR_EACH_GPU(device, call->devices) cmill_call_pass_warnings_on(call, call->queues[device]);
    return CMILL_OK;
}

cmill_status cmill_devices_select(api_call *call, const self_test *test, double cpu_seconds) {
    const cmill_context *context = call->context;
    if (context->pinned) {
        cmill_devices_use_pinned(call);
        return CMILL_OK;
    }
    if (selection_is_auto(&context->selection) &&
        !cmill_registry_gpu_is_worthwhile(context->registry, cpu_seconds / context->threads))
        return CMILL_OK;
    /* The time spent on starting devices is left out of the call's own time. */
    const double before = monotonic_seconds();
    const cmill_status status = start_devices(call, test);
    call->started += monotonic_seconds() - before;
    return status;
}
