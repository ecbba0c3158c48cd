/* Tests the CUDA back end through the public calls, on the stand-in. */
#include "stand_in_rig.h"

#include <pthread.h>
#include <unistd.h>

static const test_job long_search = {webcash_job, .units = 1, .difficulty = 9, .count = 1000000};

TEST(webcash_uses_the_ring_unless_a_switch_or_a_watchdog_forbids) {
    cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=400");
    assert_int_equal(assert_job_right(context, &long_search).methods, CMILL_METHOD_RING);
    assert_int_equal(stand_in.launches, 0);
    assert_in_range(stand_in.resident_launches, 1, 250); /* for 2,500 jobs */
    close_stand_in(context);

    for (int watchdog = 0; watchdog < 2; watchdog++) {
        stand_in.watchdog = watchdog;
        context = open_stand_in("cuda:0", watchdog ? "ring=1" : "ring=0");
        assert_job_right(context, SMALL_WEBCASH);
        assert_true(stand_in.launches > 0 && stand_in.resident_launches == 0);
        close_stand_in(context);
    }
    stand_in.watchdog = 0;
}

TEST(assignment_uses_cublas_if_it_is_there_and_wanted) {
    for (int way = 0; way < 3; way++) {
        stand_in.no_cublas = way == 1;
        cmill_context *context = open_stand_in("cuda:0", way == 2 ? "sgemm=0" : "sgemm=1");
        assert_ok(cmill_device_selftest(context, 1, &last_error));
        stand_in.products = 0;
        assert_int_equal(assert_job_right(context, SMALL_ASSIGNMENT).methods,
                         way == 0 ? CMILL_METHOD_SGEMM : 0);
        assert_int_equal(stand_in.products > 0, way == 0);
        assert_int_equal(stand_in.cublas_starts > 0, way != 2);
        assert_int_equal(warning_count, way == 1);
        close_stand_in(context);
    }
}

TEST(the_size_of_a_fetch_is_set_only_on_request) {
    for (int is_asked = 0; is_asked < 2; is_asked++) {
        cmill_context *context = open_stand_in("cuda:0", is_asked ? "fetch=32" : "");
        assert_job_right(context, SMALL_WEBCASH);
        assert_int_equal(stand_in.fetch_size, is_asked ? 32 : 0);
        close_stand_in(context);
    }
    const cmill_options options = {.struct_size = sizeof options, .tuning = "fetch=96"};
    cmill_context *context;
    assert_refused(cmill_context_create(&options, &context, &last_error), "32, 64 or 128");
}

TEST(a_repeated_call_allocates_nothing) {
    cmill_context *context = open_stand_in("cuda:0", "");
    assert_job_right(context, SMALL_WEBCASH);
    const long before = stand_in.allocations;
    for (int i = 0; i < 5; i++) assert_job_right(context, SMALL_WEBCASH);
    assert_true(before > 0 && stand_in.allocations == before);
    close_stand_in(context);
}

TEST(auto_shares_a_job_between_both_cards) {
    cmill_context *context = open_stand_in("auto", "start_ms=0,launch=5000");
    assert_int_equal(assert_job_right(context, &long_search).devices, 0x6);
    close_stand_in(context);
}

TEST(a_table_that_the_card_cannot_hold_is_refused) {
    cmill_context *context = open_stand_in("cuda:0", "");
    outcome result = {0};
    assert_fails(run_job(context, &(test_job){ergo_scan_job, .rows = 1 << 26, .count = 1}, &result),
                 CMILL_ERROR_TOO_LARGE, "needs 2 GiB");
    free(result.bytes);
    assert_false(cmill_device_is_broken(context, 1, NULL));
    close_stand_in(context);
}

typedef struct {
    cmill_context *context;
    cmill_webcash_find find;
    cmill_status status;
} miner;

static const cmill_webcash_unit mined_unit = {{7}, 64};

static void *mine(void *state) {
    miner *self = state;
    const cmill_webcash_job job = {sizeof job, &mined_unit, 1, 0, 0, 100000};
    self->status = cmill_webcash_scan(self->context, &job, &self->find, NULL, NULL);
    return NULL;
}

/* Allocating, loading and launching must each stop the kernel that the others' jobs keep busy. */
TEST(other_work_gets_past_a_busy_ring) {
    miner on_cpu = {.context = make_context(1, 0)}, miners[3];
    mine(&on_cpu);
    cmill_context_destroy(on_cpu.context);
    cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=300");
    pthread_t threads[COUNT_OF(miners)];
    for (size_t i = 0; i < COUNT_OF(miners); i++) {
        miners[i].context = context;
        assert_int_equal(pthread_create(&threads[i], NULL, mine, &miners[i]), 0);
    }
    for (size_t i = 0; i < SMALL_JOBS; i++) assert_job_right(context, &small_jobs[i]);
    for (size_t i = 0; i < COUNT_OF(miners); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(miners); i++)
        assert_true(miners[i].status == CMILL_OK && miners[i].find.nonce == on_cpu.find.nonce);
    close_stand_in(context);
}

static bool mark_broken_once_started(const cmill_progress *progress, void *context) {
    if (progress->done > 0) cmill_device_mark_broken(context, 1, "unplugged", NULL);
    return true;
}

TEST(a_running_ring_can_be_cancelled_or_shut_down_again_and_again) {
    const test_job endless = {webcash_job, .units = 256, .difficulty = 60, .count = 1000000};
    for (int round = 0; round < 20; round++) {
        cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=300");
        outcome result = {.run.progress = cancel_once_started};
        assert_fails(run_job(context, &endless, &result), CMILL_CANCELLED, "cancelled");
        free(result.bytes);
        if (round % 2) {
            result = (outcome){.run = {.progress = mark_broken_once_started, .user = context}};
            assert_fails(run_job(context, &endless, &result), CMILL_ERROR_DEVICE, "unplugged");
            free(result.bytes);
        } else {
            assert_job_right(context, SMALL_WEBCASH);
        }
        close_stand_in(context);
    }
}

static bool freeze_once_started(const cmill_progress *progress, void *unused) {
    (void)unused;
    if (progress->done > 0) stand_in.frozen = 1;
    return true;
}

TEST(a_ring_that_stops_answering_meets_its_deadline) {
    cmill_context *context = open_stand_in("cuda:0", "ring=1,launch=300,timeout_ms=1500");
    outcome result = {.run.progress = freeze_once_started};
    assert_fails(
        run_job(context, &(test_job){webcash_job, .units = 100, .count = 1000000}, &result),
        CMILL_ERROR_DEVICE, "no answer for 1.5 s");
    free(result.bytes);
    assert_ok(cmill_device_clear_broken(context, 1, &last_error));
    assert_true(cmill_device_is_broken(context, 1, NULL)); /* for as long as it is stuck */
    stand_in.frozen = 0;
    for (int naps = 0; cmill_device_is_broken(context, 1, NULL) && naps < 60000; naps++) {
        usleep(1000);
        assert_ok(cmill_device_clear_broken(context, 1, &last_error));
    }
    assert_false(cmill_device_is_broken(context, 1, NULL));
    close_stand_in(context);
}

TEST(any_call_of_the_driver_may_fail) {
    assert_any_call_may_fail("cuda", SMALL_WEBCASH);
    assert_any_call_may_fail("cuda:1", SMALL_ASSIGNMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(webcash_uses_the_ring_unless_a_switch_or_a_watchdog_forbids),
        cmocka_unit_test(assignment_uses_cublas_if_it_is_there_and_wanted),
        cmocka_unit_test(the_size_of_a_fetch_is_set_only_on_request),
        cmocka_unit_test(a_repeated_call_allocates_nothing),
        cmocka_unit_test(auto_shares_a_job_between_both_cards),
        cmocka_unit_test(a_table_that_the_card_cannot_hold_is_refused),
        cmocka_unit_test(other_work_gets_past_a_busy_ring),
        cmocka_unit_test(a_running_ring_can_be_cancelled_or_shut_down_again_and_again),
        cmocka_unit_test(a_ring_that_stops_answering_meets_its_deadline),
        cmocka_unit_test(any_call_of_the_driver_may_fail),
    };
    hide_runtimes_but("cuda");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
