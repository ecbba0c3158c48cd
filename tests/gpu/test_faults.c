/* Tests that each check on a GPU's results can catch a fault, and that no work is lost when one
 * does. */
#include "rig.h"

static const test_job webcash = {webcash_job, .units = 3, .difficulty = 2, .count = 3000};
static const test_job ergo_scan = {ergo_scan_job, .rows = 101, .difficulty = 300, .count = 3000};
static const test_job ergo_hits = {ergo_hits_job, .rows = 101, .count = 3000};
static const test_job bittensor = {bittensor_job, .difficulty = UINT64_MAX, .count = 3000};
static const test_job integral = {integrate_job, .make_row = bunched, .count = 60001};
static const test_job assign = {assign_job, .count = 2400,       .rows = 20,
                                .width = 9, .make_row = uniform, .make_centroid = uniform};

/* Every job takes several launches. */
#define TUNING "start_ms=0,launch=700,piece=40"

typedef struct {
    fault_kind fault;
    const test_job *job;
    const char *reason;
} fault_case;

static const fault_case lies[] = {
    {FALSE_WINNER, &webcash, "wrong hash"},
    {FALSE_WINNER, &ergo_scan, "wrong hash"},
    {FALSE_WINNER, &bittensor, "wrong hash"},
    {BOASTED_BEST, &webcash, "wrong hash"},
    {STRAY_WINNER, &webcash, "outside its range"},
    {STRAY_WINNER, &ergo_scan, "outside its range"},
    {STRAY_WINNER, &bittensor, "outside its range"},
    {STRAY_BEST, &webcash, "outside its range"},
    {DOUBLE_WINNER, &ergo_scan, "wrong hash"},
    {WRONG_RANGE, &integral, "partial sum"},
    {EMPTY_LIST, &webcash, "planted winner"},
    {EMPTY_LIST, &ergo_scan, "planted winner"},
    {EMPTY_LIST, &bittensor, "planted winner"},
    {NO_BESTS, &webcash, "planted winner"},
    {SKIPPED_LAUNCH, &webcash, "planted winner"},
    {SKIPPED_LAUNCH, &bittensor, "planted winner"},
    {SKIPPED_LAUNCH, &ergo_scan, ""},
    {SKIPPED_LAUNCH, &integral, "partial sum"},
    {SKIPPED_LAUNCH, &assign, "wrong"},
    {CORRUPT_ROW, &ergo_scan, " row"},
    {WRONG_HIT, &ergo_hits, "wrong hash"},
    {WRONG_SUM, &integral, "partial sum"},
    {WRONG_CODE, &assign, "wrong code"},
    {HIDDEN_BEST, &assign, "wrong code"},
    {COARSE_SCORES, &assign, "wrong code"},
    {NO_SCORES, &assign, "wrong code"},
    {WILD_CODE, &assign, "wrong code"},
    {WRONG_LENGTH, &assign, "wrong length"},
    {FAILED_LAUNCH, &webcash, "a queued command gave error -5"},
};

typedef struct {
    bool passes_self_test;
    fault_extent extent;
    long spared;
    int32_t check;
} timing;

static void arm_in(cmill_context *context, const fault_case *test, timing when) {
    if (when.passes_self_test) assert_ok(cmill_device_selftest(context, FAULTY, &last_error));
    arm(test->fault, when.spared, when.extent);
}

static void assert_struck_and_marked(cmill_context *context, const fault_case *test) {
    assert_true(plan->strikes > 0);
    assert_true(plan->launches[0] > 0 || test->fault == CORRUPT_ROW); /* which can be uploaded */
    cmill_error reason = {.message = ""};
    if (!cmill_device_is_broken(context, FAULTY, &reason) || !strstr(reason.message, test->reason))
        fail_msg("fault %d in a job of %d: wanted a mark for '%s', got '%s'", test->fault,
                 (int)test->job->count, test->reason, reason.message);
}

static void assert_auto_recovers(const fault_case *test, timing when, const char *tuning) {
    if (test->job->run == integrate_job) return; /* auto never sends samples to a GPU */
    cmill_context *context = open_rig_on_one_card(tuning, when.check);
    arm_in(context, test, when);
    const cmill_run run = assert_job_right(context, test->job);
    assert_struck_and_marked(context, test);
    assert_true(run.devices & 1);
    assert_int_equal(assert_job_right(context, test->job).devices, 1);
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "opencl:0"));
    close_rig(context);
}

static void assert_named_fails(const fault_case *test, timing when, const char *tuning) {
    cmill_context *context = open_rig("opencl:0", tuning, when.check);
    arm_in(context, test, when);
    outcome result = {0};
    assert_fails(run_job(context, test->job, &result), CMILL_ERROR_DEVICE, "opencl:0");
    free(result.bytes);
    assert_struck_and_marked(context, test);
    assert_int_equal(warning_count, 0);
    close_rig(context);
}

static void assert_every_lie_is_caught(timing when) {
    for (const fault_case *test = lies; test < lies + COUNT_OF(lies); test++) {
        assert_auto_recovers(test, when, TUNING);
        assert_named_fails(test, when, TUNING);
    }
}

TEST(a_lasting_fault_is_caught_in_the_first_launch_of_a_job) {
    assert_every_lie_is_caught((timing){.passes_self_test = true});
}

TEST(a_fault_that_starts_in_the_middle_of_a_job_loses_nothing) {
    assert_every_lie_is_caught((timing){.passes_self_test = true, .spared = 1});
}

TEST(a_single_fault_is_caught_when_all_is_checked) {
    assert_every_lie_is_caught((timing){.passes_self_test = true,
                                        .extent = MIDDLE_ONE_ONCE,
                                        .spared = 1,
                                        .check = CMILL_CHECKED_ALL});
}

/* The launches are far longer than their samples, and there are so many that the samples cannot
 * plausibly miss the fault in all of them. */
TEST(a_lasting_fault_in_only_some_results_is_caught) {
    const test_job long_integral = {integrate_job, .make_row = bunched, .count = 2000001};
    const test_job long_search = {bittensor_job, .difficulty = UINT64_MAX, .count = 100000};
    const test_job long_hits = {ergo_hits_job, .rows = 101, .count = 50000};
    const test_job table = {ergo_rows_job, .rows = 1000};
    const fault_case cases[] = {
        {WRONG_SUM, &long_integral, "partial sum"},
        {WRONG_CODE, &assign, "wrong code"},
        {WRONG_LENGTH, &assign, "wrong length"},
        {WRONG_HIT, &long_hits, "wrong hash"},
        {CORRUPT_ROW, &table, "wrong table row"},
        {FIRST_GROUP_ONLY, &long_search, "planted winner"},
    };
    for (fault_extent extent = LAST_RESULT; extent <= ALL_BUT_THE_ENDS; extent++) {
        const timing when = {.passes_self_test = true, .extent = extent};
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            const char *tuning =
                cases[i].job == &long_integral ? "launch=200000" : "start_ms=0,launch=2000";
            assert_auto_recovers(&cases[i], when, tuning);
            assert_named_fails(&cases[i], when, tuning);
        }
        assert_named_fails(&(fault_case){MISREAD_ROW, &table, "wrong table row"}, when, "");
    }
}

/* Most launches pass their check with wrong codes in them, until one does not. */
TEST(all_the_codes_of_a_card_caught_lying_are_redone) {
    test_job job = assign;
    job.count = 400000;
    job.skips_residuals = true;
    long launches_passed = 0;
    for (int trial = 0; trial < 8; trial++) {
        assert_auto_recovers(&(fault_case){WRONG_CODE, &job, "wrong code"},
                             (timing){.passes_self_test = true, .extent = ONE_IN_200},
                             "start_ms=0,launch=1000");
        if (plan->launches[0] > 2) launches_passed++;
    }
    assert_true(launches_passed > 0);
}

/* With this codebook a sample is assigned again only every 2 ms or so. */
TEST(checks_that_go_by_the_clock_catch_a_fault_that_starts_late) {
    test_job job = assign;
    job.count = 20000;
    job.rows = 3000;
    job.width = 100;
    assert_named_fails(&(fault_case){HIDDEN_BEST, &job, "wrong code"},
                       (timing){.passes_self_test = true, .spared = 3}, "launch=20");
}

TEST(the_self_test_keeps_a_faulty_device_from_its_first_job) {
    for (const fault_case *test = lies; test < lies + COUNT_OF(lies); test++) {
        if (test->fault == WRONG_HIT) continue; /* the self-test asks for winners */
        const fault_case at_once = {test->fault, test->job, "self-test"};
        assert_auto_recovers(&at_once, (timing){0}, TUNING);
        assert_named_fails(&at_once, (timing){0}, TUNING);
    }
}

TEST(a_device_that_hangs_is_abandoned) {
    static const test_job *const jobs[] = {&webcash, &ergo_scan, &assign};
    for (size_t i = 0; i < 2 * COUNT_OF(jobs); i++) {
        const fault_case test = {i % 2 ? ENDLESS_CALL : ENDLESS_LAUNCH, jobs[i / 2],
                                 "no answer for 1 s"};
        const timing when = {.passes_self_test = true, .spared = 1};
        assert_auto_recovers(&test, when, TUNING ",timeout_ms=1000");
        if (i < 2) assert_named_fails(&test, when, TUNING ",timeout_ms=1000");
    }
}

static bool cancel_once_struck(const cmill_progress *progress, void *unused) {
    (void)progress;
    (void)unused;
    return plan->strikes == 0;
}

TEST(a_call_that_waits_for_a_hung_device_can_be_cancelled) {
    for (int tested = 0; tested < 2; tested++) {
        cmill_context *context = open_rig("opencl:0", "timeout_ms=2000000000", 0);
        arm_in(context, &(fault_case){.fault = ENDLESS_CALL}, (timing){.passes_self_test = tested});
        outcome result = {.run.progress = cancel_once_struck};
        assert_fails(run_job(context, &bittensor, &result), CMILL_CANCELLED, "cancelled");
        assert_int_equal(result.run.done, 0);
        free(result.bytes);
        plan->fault = HONEST;
        assert_job_right(context, &bittensor);
        close_rig(context);
    }
}

/* Runs a job with the driver's call number `n` failing. Returns false if the job made fewer calls
 * than that. */
static bool fail_nth_call(const test_job *job, long n, bool named) {
    const char *tuning = "start_ms=0,launch=1600";
    arm(FAILED_CALL, n, MIDDLE_ONE_ONCE);
    cmill_context *context = open_rig(named ? "opencl:0" : "auto", tuning, 0);
    if (!named) cmill_device_mark_broken(context, SOUND, "set aside", NULL); /* if it is listed */
    outcome result = {0};
    const cmill_status status = run_job(context, job, &result);
    const bool is_marked = cmill_device_is_broken(context, FAULTY, NULL);
    if (named && status == CMILL_ERROR_DEVICE) {
        assert_non_null(strstr(last_error.message, "opencl"));
        assert_null(strchr(last_error.message, '\033'));
        free(result.bytes);
    } else {
        assert_ok(status);
        assert_as_on_cpu(job, &result);
        assert_false(named && is_marked);
        assert_in_range(warning_count, is_marked, 1);
    }
    close_rig(context);
    return plan->strikes > 0;
}

TEST(any_call_of_the_driver_may_fail) {
    static const test_job *const jobs[] = {&webcash, &ergo_scan, &bittensor, &integral, &assign};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        for (int named = jobs[i] == &integral; named < 2; named++) {
            long n = 0;
            while (fail_nth_call(jobs[i], n, named)) n++;
            assert_true(n > 100 && plan->launches[0] > 2);
        }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lasting_fault_is_caught_in_the_first_launch_of_a_job),
        cmocka_unit_test(a_fault_that_starts_in_the_middle_of_a_job_loses_nothing),
        cmocka_unit_test(a_single_fault_is_caught_when_all_is_checked),
        cmocka_unit_test(a_lasting_fault_in_only_some_results_is_caught),
        cmocka_unit_test(all_the_codes_of_a_card_caught_lying_are_redone),
        cmocka_unit_test(checks_that_go_by_the_clock_catch_a_fault_that_starts_late),
        cmocka_unit_test(the_self_test_keeps_a_faulty_device_from_its_first_job),
        cmocka_unit_test(a_device_that_hangs_is_abandoned),
        cmocka_unit_test(a_call_that_waits_for_a_hung_device_can_be_cancelled),
        cmocka_unit_test(any_call_of_the_driver_may_fail),
    };
    /* The last test takes as long as all the others, so it is a suite of its own. */
    if (strcmp(argv[argc - 1], "--calls") == 0)
        cmocka_set_test_filter("any_call_*");
    else
        cmocka_set_skip_filter("any_call_*");
    return set_up_rig(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : skipped_status();
}
