/* The Metal back end's host code, on the stand-in. */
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
        cmocka_unit_test(an_old_macos_gives_its_reason),
        cmocka_unit_test(no_buffer_passes_the_devices_limit),
        cmocka_unit_test(any_call_or_command_buffer_may_fail),
    };
    hide_runtimes_but("metal");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
