/* Opens and closes contexts on a stand-in runtime, and makes its calls fail one at a time. */
#include "stand_in_rig.h"

#include <pthread.h>

const test_job small_jobs[SMALL_JOBS] = {
    {webcash_job, .units = 2, .difficulty = 5, .count = 1300},
    {ergo_scan_job, .rows = 30, .difficulty = 100, .count = 700},
    {bittensor_job, .difficulty = UINT64_MAX, .count = 700},
    {integrate_job, .make_row = uniform, .count = 13000},
    {assign_job, .count = 70, .rows = 20, .width = 9, .make_row = uniform,
     .make_centroid = uniform},
};

int warning_count;
cmill_error last_warning;
static pthread_t opener;

static void note_warning(const char *message, void *unused) {
    (void)unused;
    assert_true(pthread_equal(pthread_self(), opener));
    warning_count++;
    snprintf(last_warning.message, sizeof last_warning.message, "%s", message);
}

cmill_context *open_stand_in(const char *devices, const char *tuning) {
    stand_in.calls = stand_in.launches = stand_in.resident_launches = stand_in.products = 0;
    stand_in.allocations = stand_in.violations = stand_in.spilled_allocations = 0;
    stand_in.cublas_starts = stand_in.cublas_major = stand_in.uploaded_bytes = 0;
    warning_count = 0;
    opener = pthread_self();
    const cmill_options options = {
        .struct_size = sizeof options, .devices = devices, .tuning = tuning, .warn = note_warning};
    cmill_context *context = NULL;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    return context;
}

void close_stand_in(cmill_context *context) {
    cmill_context_destroy(context);
    assert_int_equal(stand_in.violations, 0);
    assert_int_equal(stand_in.live_objects, 0);
}

void assert_any_call_may_fail(const char *device, const test_job *job) {
    long failures = 0;
    do {
        stand_in.failing_call++;
        cmill_context *context = open_stand_in(device, "launch=600,ring=1,sgemm=1");
        outcome result = {0};
        const cmill_status status = run_job(context, job, &result);
        if (status == CMILL_OK) {
            assert_as_on_cpu(job, &result);
        } else {
            assert_true(status == CMILL_ERROR_DEVICE || status == CMILL_ERROR_TOO_LARGE);
            assert_non_null(strstr(last_error.message, device));
            free(result.bytes);
            failures++;
        }
        close_stand_in(context);
    } while (stand_in.failing_call <= stand_in.calls);
    stand_in.failing_call = 0;
    assert_true(failures > 10);
}
