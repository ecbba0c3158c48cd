/* A self-test runs a workload's real kernels on one device and compares the results with known
 * answers. A GPU must pass it before it is given any of that workload's work. */
#ifndef CMILL_CALL_SELF_TEST_H
#define CMILL_CALL_SELF_TEST_H

#include "base/error.h"
#include "call/context.h"

typedef struct {
    const char *name;
    /* Makes the workload's public calls and compares their results with known answers. The context
     * is a pinned copy that the test may change. `run` is passed on so that the user can cancel. */
    cmill_status (*run)(cmill_context *context, cmill_run *run, cmill_error *error);
} self_test;

/* Checks one answer of a self-test. Unless `holds`, it fails and says that the context's pinned
 * device gave a wrong `what`. */
cmill_status cmill_expect(const cmill_context *context, bool holds, const char *what,
                          cmill_error *error);

/* Runs a self-test on the device of a pinned context. `run` may be NULL. */
cmill_status cmill_self_test_run(const self_test *test, const cmill_context *pinned, cmill_run *run,
                                 cmill_error *error);

/* Fails, blaming a GPU for a wrong result. It serves the checks of real work too. */
#define FAIL_GPU_ANSWER(error, what) FAIL(error, CMILL_ERROR_DEVICE, "it gave a wrong %s", what)

#endif
