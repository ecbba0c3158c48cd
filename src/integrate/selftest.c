/* The self-test for integration. A device integrates random samples by four rules, and must agree
 * with the reference before it is used. */
#include "integrate/reference.h"
#include "integrate/shared_lines.h"

#include <stdlib.h>

/* This count suits all four rules, and its middle block holds neither end of the line. */
enum { SAMPLES = 2 * BLOCK_SAMPLES + 7 };

typedef struct {
    float narrow[SAMPLES];
    double wide[SAMPLES];
} sample_arrays;

static cmill_status integrate_by_every_rule(cmill_context *context, const sample_arrays *y,
                                            cmill_run *run, cmill_error *error) {
    const double tolerance = context->pinned_queue ? 1e-6 : 1e-14;
    for (cmill_rule rule = CMILL_RULE_SIMPSON; rule <= CMILL_RULE_TRAPEZOID; rule++) {
        const cmill_integral_job job = {.struct_size = sizeof job, .rule = rule, .dx = 0.25};
        /* Only the general Simpson's rule takes an even count, so it is tested with one. */
        const uint64_t count = rule == CMILL_RULE_SIMPSON ? SAMPLES - 1 : SAMPLES;
        cmill_integral integral = {.struct_size = sizeof integral};
        const cmill_array samples = {.struct_size = sizeof samples,
                                     .data = y->narrow,
                                     .type = CMILL_F32,
                                     .dimensions = 1,
                                     .shape = &count};
        TRY(cmill_integrate(context, &job, &samples, NULL, NULL, &integral, run, error));
        const double expected = cmill_integrate_reference(rule, y->wide, count, job.dx);
        TRY(cmill_expect(context, fabs(integral.value - expected) <= tolerance * expected,
                         "integral", error));
    }
    return CMILL_OK;
}

static cmill_status test(cmill_context *context, cmill_run *run, cmill_error *error) {
    sample_arrays *y = malloc(sizeof *y);
    if (!y) return FAIL_MEMORY(error, "the self-test");
    uint64_t seed = 1;
    for (size_t i = 0; i < SAMPLES; i++) {
        y->narrow[i] = 2 + next_random_float(&seed);
        y->wide[i] = y->narrow[i];
    }
    const cmill_status status = integrate_by_every_rule(context, y, run, error);
    free(y);
    return status;
}

const self_test cmill_integrate_self_test = {"integrate self-test", test};
