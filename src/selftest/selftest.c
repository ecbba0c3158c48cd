/* The public self-test of a device. It runs every workload's known answers, through the public
 * calls and so through the real kernels. */
#include "index/search/selftest.h"
#include "assign/assign.h"
#include "bittensor/scan.h"
#include "ergo/table.h"
#include "integrate/shared_lines.h"
#include "webcash/scan.h"

/* `queue` is that of the GPU to test, or NULL for the CPU. */
static cmill_status run_every_test(const cmill_context *context, gpu_queue *queue,
                                   cmill_error *error) {
    static const self_test *const tests[] = {&cmill_webcash_self_test, &cmill_ergo_self_test,
                                             &cmill_bittensor_self_test, &cmill_integrate_self_test,
                                             &cmill_assign_self_test};
    const cmill_context pinned = pinned_context(context, queue);
    cmill_float_mode callers_mode;
    cmill_float_mode_reset(&callers_mode);
    cmill_status status = CMILL_OK;
    for (size_t i = 0; i < COUNT_OF(tests) && status == CMILL_OK; i++)
        status = cmill_self_test_run(tests[i], &pinned, NULL, error);
    if (status == CMILL_OK && !queue)
        status = cmill_self_test_run(&cmill_search_self_test, &pinned, NULL, error);
    cmill_float_mode_restore(&callers_mode);
    return status;
}

cmill_status cmill_device_selftest(cmill_context *context, uint32_t device, cmill_error *error) {
    cmill_device_info info = {.struct_size = sizeof info};
    TRY(cmill_device_describe(context, device, &info, error));
    if (device == CPU_DEVICE) return run_every_test(context, NULL, error);
    gpu_queue *queue;
    cmill_error failure;
    cmill_status status = cmill_registry_open(context->registry, device, &queue, &failure);
    if (status == CMILL_OK) status = run_every_test(context, queue, &failure);
    if (queue && status == CMILL_ERROR_DEVICE)
        cmill_registry_mark(context->registry, device, queue, failure.message);
    if (status == CMILL_OK) cmill_context_pass_warnings_on(context, queue);
    cmill_queue_release(queue);
    if (status == CMILL_OK) return status;
    return FAIL(error, status, "%s (%s) failed: %.800s", info.id, info.name, failure.message);
}
