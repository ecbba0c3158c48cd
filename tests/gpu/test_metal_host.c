/* Tests the host code of the Metal back end, on the stand-in. */
#include "stand_in_rig.h"

TEST(metal_is_loaded_only_when_it_is_named) {
    cmill_context *context = open_stand_in("auto", "start_ms=0");
    assert_int_equal(assert_job_right(context, SMALL_WEBCASH).devices, 1);
    assert_int_equal(cmill_device_count(context), 1);
    const char *backend, *reason;
    assert_true(cmill_backend_unavailable(context, 1, &backend, &reason));
    assert_string_equal(backend, "metal");
    assert_non_null(strstr(reason, "only when it is named"));
    assert_int_equal(stand_in.calls, 0);
    close_stand_in(context);

    context = open_stand_in("metal", "");
    assert_int_equal(cmill_device_count(context), 2);
    assert_ok(cmill_device_selftest(context, 1, &last_error));
    close_stand_in(context);
}

TEST(no_other_back_end_is_loaded_unnamed_on_a_mac_either) {
    cmill_context *context = open_stand_in("auto", "");
    const char *backend, *reason;
    uint32_t count = 0;
    for (; cmill_backend_unavailable(context, count, &backend, &reason); count++)
        assert_true(strstr(reason, "only when it is named") || strstr(reason, "this build has no"));
    assert_int_equal(count, 4);
    close_stand_in(context);
}

TEST(a_pipeline_that_needs_smaller_groups_gets_them) {
    for (long largest = 128; largest >= 32; largest /= 2) {
        stand_in.largest_group = largest;
        cmill_context *context = open_stand_in("metal", "");
        if (largest >= 64)
            for (size_t i = 0; i < SMALL_JOBS; i++) assert_job_right(context, &small_jobs[i]);
        else
            assert_fails(cmill_device_selftest(context, 1, &last_error), CMILL_ERROR_DEVICE,
                         "cannot run in groups of 64 threads");
        close_stand_in(context);
    }
    stand_in.largest_group = 0;
}

TEST(a_table_must_fit_in_what_is_left_of_the_working_set) {
    stand_in.taken_mib = 1024 - 3;
    cmill_context *context = open_stand_in("metal", "");
    outcome result = {0};
    assert_fails(run_job(context, &(test_job){ergo_scan_job, .rows = 1 << 17, .count = 1}, &result),
                 CMILL_ERROR_TOO_LARGE, "needs 4 MiB of memory but at most 3");
    free(result.bytes);
    close_stand_in(context);
    stand_in.taken_mib = 0;
}

/* One sample is 1, and each of the others is just under a unit in its last place. They are placed
 * where a tree of float32 additions would add them to the 1 one at a time, and so lose each of
 * them. */
TEST(a_device_that_rounds_toward_zero_integrates_as_closely_as_any) {
    enum { COUNT = 4096 };
    static float samples[COUNT] = {0, 1};
    const float small = 0x1.fcp-24F;
    double expected = 1;
    for (size_t position = 2; position < COUNT / 2; position++) {
        const size_t step = position - 1;
        if (step % 256 == 0 || (step & (step - 1)) == 0) samples[position] = small;
        expected += samples[position];
    }
    stand_in.rounds_toward_zero = 1;
    cmill_context *context = open_stand_in("metal", "");
    const cmill_integral_job job = {sizeof job, CMILL_RULE_TRAPEZOID, .dx = 1};
    const cmill_array array = {sizeof array, samples, CMILL_F32, 1, &(uint64_t){COUNT}, NULL};
    cmill_integral integral = {.struct_size = sizeof integral};
    assert_ok(cmill_integrate(context, &job, &array, NULL, NULL, &integral, NULL, &last_error));
    assert_true(integral.value <= expected && expected - integral.value < 3e-7);
    close_stand_in(context);
    stand_in.rounds_toward_zero = 0;
}

TEST(a_device_that_rounds_toward_zero_gives_the_same_codes_and_residuals) {
    stand_in.rounds_toward_zero = 1;
    cmill_context *context = open_stand_in("metal", "");
    assert_job_right(context, SMALL_ASSIGNMENT);
    close_stand_in(context);
    stand_in.rounds_toward_zero = 0;
}

TEST(an_old_macos_gives_its_reason) {
    stand_in.old_macos = 1;
    cmill_context *context = open_stand_in("metal", "");
    assert_fails(cmill_context_require_devices(context, &last_error), CMILL_ERROR_DEVICE,
                 "macOS 11");
    close_stand_in(context);
    stand_in.old_macos = 0;
}

/* The stand-in's limit is 16 MiB. */
TEST(no_buffer_passes_the_devices_limit) {
    cmill_context *context = open_stand_in("metal", "upload=1");
    assert_job_right(context, &(test_job){ergo_hits_job, .rows = 530000, .count = 20000});
    assert_job_right(context, &(test_job){integrate_job, .make_row = uniform, .count = 5000000});
    outcome result = {0};
    assert_fails(run_job(context, &(test_job){ergo_scan_job, .rows = 5000000, .count = 1}, &result),
                 CMILL_ERROR_TOO_LARGE, "8 buffers of at most 16 MiB");
    free(result.bytes);
    close_stand_in(context);
}

TEST(any_call_or_command_buffer_may_fail) {
    assert_any_call_may_fail("metal", SMALL_WEBCASH);
    assert_any_call_may_fail("metal", SMALL_ASSIGNMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metal_is_loaded_only_when_it_is_named),
        cmocka_unit_test(no_other_back_end_is_loaded_unnamed_on_a_mac_either),
        cmocka_unit_test(a_pipeline_that_needs_smaller_groups_gets_them),
        cmocka_unit_test(a_table_must_fit_in_what_is_left_of_the_working_set),
        cmocka_unit_test(a_device_that_rounds_toward_zero_integrates_as_closely_as_any),
        cmocka_unit_test(a_device_that_rounds_toward_zero_gives_the_same_codes_and_residuals),
        cmocka_unit_test(an_old_macos_gives_its_reason),
        cmocka_unit_test(no_buffer_passes_the_devices_limit),
        cmocka_unit_test(any_call_or_command_buffer_may_fail),
    };
    hide_runtimes_but("metal");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
