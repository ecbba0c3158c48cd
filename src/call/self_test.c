/* Runs a workload's self-test on one device, and remembers that the device has passed it. */
#include "call/self_test.h"

cmill_status cmill_expect(const cmill_context *context, bool holds, const char *what,
                          cmill_error *error) {
    if (holds) return CMILL_OK;
    return context->pinned_queue ? FAIL_GPU_ANSWER(error, what) : FAIL_WRONG_ANSWER(error, what);
}

cmill_status cmill_self_test_run(const self_test *test, const cmill_context *pinned, cmill_run *run,
                                 cmill_error *error) {
    /* The test runs with the default settings and no memory budget. It keeps only the settings that
     * choose between kernels, so that it tests the kernels that the real work will use. */
    cmill_context context = *pinned;
    context.budget = UINT64_MAX;
    context.check_all = false;
    TRY(cmill_tuning_parse(&context.tuning, "", error));
    context.tuning.sgemm = pinned->tuning.sgemm;
    context.tuning.tensor = pinned->tuning.tensor;
    context.running_test = test;
    TRY(cmill_fail_in(error, test->run(&context, run, error), test->name));
    if (context.pinned_queue) cmill_queue_note_passed(context.pinned_queue, test);
    return CMILL_OK;
}
