/* Tests how devices are chosen, how work is shared between them, and how tables are kept on them.
 * It uses the two cards of the faulty driver. */
#include "rig.h"

#include <pthread.h>

#define BOTH_CARDS (1 << FAULTY | 1 << SOUND)

static const test_job long_jobs[] = {
    {webcash_job, .units = 40, .difficulty = 12, .count = 100000},
    {ergo_scan_job, .rows = 3001, .difficulty = 1000, .count = 100000},
    {bittensor_job, .difficulty = UINT64_MAX, .count = 400000},
    {assign_job, .count = 20000, .rows = 500, .width = 32, .make_row = bunched,
     .make_centroid = bunched},
};
static const test_job *const short_job =
    &(test_job){bittensor_job, .difficulty = 50, .count = 1000};

TEST(named_devices_all_get_disjoint_parts_of_a_long_job) {
    cmill_context *context = open_rig("cpu,opencl", "launch=500", 0);
    for (const test_job *job = long_jobs; job < long_jobs + COUNT_OF(long_jobs); job++) {
        const cmill_run run = assert_job_right(context, job);
        assert_int_equal(run.done, job->count * max_u64(job->units, 1));
        assert_int_equal(run.devices, 1 | BOTH_CARDS);
    }
    close_rig(context);
}

TEST(a_sound_card_takes_over_from_a_faulty_one) {
    for (const test_job *job = long_jobs; job < long_jobs + COUNT_OF(long_jobs); job++) {
        cmill_context *context = open_rig("auto", "start_ms=0,launch=2000", 0);
        assert_ok(cmill_device_selftest(context, FAULTY, &last_error));
        arm(SKIPPED_LAUNCH, 1, EVERY_RESULT);
        const cmill_run run = assert_job_right(context, job);
        assert_true(plan->strikes > 0 && warning_count == 1);
        assert_true(run.devices & 1 << SOUND && !(run.devices & 1));
        close_rig(context);
    }
}

TEST(auto_starts_cards_only_for_work_that_pays) {
    cmill_context *context = open_rig("auto", "start_ms=100", 0);
    arm(HONEST, 0, EVERY_RESULT);
    assert_int_equal(assert_job_right(context, short_job).devices, 1);
    assert_int_equal(
        assert_job_right(context, &(test_job){integrate_job, .make_row = ones, .count = 5000000})
            .devices,
        1);
    assert_int_equal(plan->live_objects, 0);
    int runs_on_cpu = 0; /* each is too short by itself */
    while (runs_on_cpu < 100 && assert_job_right(context, &long_jobs[2]).devices == 1)
        runs_on_cpu++;
    assert_in_range(runs_on_cpu, 1, 99);
    close_rig(context);
}

TEST(a_card_that_two_drivers_list_is_used_once) {
    arm(LISTED_TWICE, 0, EVERY_RESULT);
    cmill_context *context = open_rig("auto", "", 0);
    assert_int_equal(cmill_device_count(context), 5);
    for (uint32_t device = 1; device < 5; device++) {
        cmill_device_info info = {.struct_size = sizeof info};
        assert_ok(cmill_device_describe(context, device, &info, &last_error));
        assert_string_equal(info.pci, device < 3 ? "0000:0a:00.0" : "0000:c1:00.0");
        assert_int_equal(info.selected, device % 2);
    }
    close_rig(context);
}

TEST(a_broken_platform_hides_no_other) {
    arm(BROKEN_PLATFORM, 0, EVERY_RESULT);
    cmill_context *context = open_rig("opencl:1", "", 0);
    assert_int_equal(assert_job_right(context, short_job).devices, 1 << SOUND);
    const char *backend = "", *reason = "";
    for (uint32_t i = 0; strcmp(backend, "opencl") != 0; i++)
        assert_true(cmill_backend_unavailable(context, i, &backend, &reason));
    assert_non_null(strstr(reason, "clGetDeviceIDs gave error -5"));
    close_rig(context);

    arm(BROKEN_PLATFORM, 0, EVERY_RESULT);
    context = open_rig("auto", "start_ms=0", 0);
    assert_true(assert_job_right(context, short_job).devices > 1);
    assert_job_right(context, short_job);
    assert_true(warning_count == 1 && strstr(last_warning.message, "clGetDeviceIDs"));
    close_rig(context);
}

TEST(the_broken_mark_can_be_read_set_and_cleared) {
    cmill_context *context = open_rig("opencl:0", "", 0);
    assert_job_right(context, short_job);
    assert_false(cmill_device_is_broken(context, FAULTY, NULL));
    assert_refused(cmill_device_mark_broken(context, 0, "no", &last_error), "CPU");
    assert_refused(cmill_device_clear_broken(context, 9, &last_error), "no device 9");
    assert_ok(cmill_device_mark_broken(context, FAULTY, "too hot", &last_error));
    cmill_error reason;
    assert_true(cmill_device_is_broken(context, FAULTY, &reason));
    assert_string_equal(reason.message, "too hot");
    outcome result = {0};
    assert_fails(run_job(context, short_job, &result), CMILL_ERROR_DEVICE, "too hot");
    free(result.bytes);

    assert_ok(cmill_device_clear_broken(context, FAULTY, &last_error));
    arm(EMPTY_LIST, 0, EVERY_RESULT);
    assert_fails(run_job(context, short_job, &result), CMILL_ERROR_DEVICE, "self-test");
    free(result.bytes);
    arm(HONEST, 0, EVERY_RESULT);
    assert_ok(cmill_device_clear_broken(context, FAULTY, &last_error));
    assert_int_equal(assert_job_right(context, short_job).devices, 1 << FAULTY);
    close_rig(context);
}

TEST(a_card_with_no_room_is_skipped_but_not_marked) {
    const test_job job = {ergo_scan_job, .rows = 4000, .difficulty = 100, .count = 1000};
    static const struct {
        const char *devices, *tuning;
        fault_kind fault;
        uint64_t workers;
    } cases[] = {{"auto", "start_ms=0", FULL, 1 << SOUND},
                 {"opencl", "", FULL, 1 << SOUND},
                 {"cpu,opencl:0", "shard=15000", HONEST, 1},
                 {"opencl:0", "shard=15000", HONEST, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cmill_context *context = open_rig(cases[i].devices, cases[i].tuning, 0);
        arm(cases[i].fault, 0, EVERY_RESULT);
        if (cases[i].workers) {
            assert_int_equal(assert_job_right(context, &job).devices, cases[i].workers);
            assert_int_equal(warning_count, 1);
            assert_non_null(strstr(last_warning.message, "the table needs 125 KiB"));
        } else {
            outcome result = {0};
            assert_fails(run_job(context, &job, &result), CMILL_ERROR_TOO_LARGE, "8 buffers");
            free(result.bytes);
        }
        assert_false(cmill_device_is_broken(context, FAULTY, NULL));
        close_rig(context);
    }
}

TEST(a_table_is_not_left_to_a_driver_that_would_put_it_in_host_memory) {
    const test_job job = {ergo_scan_job, .rows = 1 << 16, .difficulty = 100, .count = 1000};
    plan->free_kib = 1024;
    cmill_context *context = open_rig("opencl", "", 0);
    assert_int_equal(assert_job_right(context, &job).devices, 1 << SOUND);
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "the table needs 2 MiB of memory but at most 1"));
    assert_false(cmill_device_is_broken(context, FAULTY, NULL));
    close_rig(context);
}

TEST(kernels_that_need_smaller_groups_get_them) {
    /* Their last groups are nearly empty, so some of the smaller ones lie past the end. */
    const test_job jobs[] = {{webcash_job, .units = 3, .difficulty = 5, .count = 1030},
                             {ergo_hits_job, .rows = 260, .count = 260},
                             {bittensor_job, .difficulty = 50, .count = 1030},
                             {integrate_job, .make_row = uniform, .count = 9001},
                             {assign_job, .count = 65, .rows = 20, .width = 33, .make_row = uniform,
                              .make_centroid = uniform}};
    for (long largest = 192; largest >= 64; largest /= 2) {
        plan->largest_group = largest;
        cmill_context *context = open_rig("opencl:0", "", 0);
        for (size_t i = 0; i < COUNT_OF(jobs); i++) assert_job_right(context, &jobs[i]);
        assert_int_equal(warning_count, 0);
        close_rig(context);
    }
    plan->largest_group = 63;
    cmill_context *context = open_rig("opencl:0", "", 0);
    assert_fails(cmill_device_selftest(context, FAULTY, &last_error), CMILL_ERROR_DEVICE,
                 "cannot run in groups of 64 threads");
    close_rig(context);
}

TEST(a_card_that_is_full_only_at_a_launch_is_not_marked_either) {
    cmill_context *context = open_rig_on_one_card("start_ms=0", 0);
    assert_ok(cmill_device_selftest(context, FAULTY, &last_error));
    arm(FULL_AT_LAUNCH, 0, EVERY_RESULT);
    assert_int_equal(assert_job_right(context, &long_jobs[1]).devices, 1);
    assert_true(warning_count == 1 && strstr(last_warning.message, "has no room"));
    arm(HONEST, 0, EVERY_RESULT);
    assert_int_equal(assert_job_right(context, short_job).devices, 1 << FAULTY);
    close_rig(context);
}

TEST(buffers_are_made_once_a_job_and_within_the_budget) {
    const cmill_options options = {.struct_size = sizeof options,
                                   .devices = "opencl:0",
                                   .memory = (uint64_t)2 * FULL_DRIVER_LIMIT,
                                   .tuning = "launch=500"};
    cmill_context *context;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    assert_ok(cmill_device_selftest(context, FAULTY, &last_error));
    arm(FULL, 0, EVERY_RESULT);
    assert_job_right(context, &(test_job){assign_job, .count = 18000, .rows = 20, .width = 100,
                                          .make_row = uniform, .make_centroid = uniform});
    assert_true(plan->strikes == 0 && plan->launches[0] > 100 && plan->buffers_made < 40);
    close_rig(context);
}

/* ---- Tables ---- */

static const test_job hits_job = {ergo_hits_job, .rows = 500, .count = 200};

static cmill_ergo_table *build_table(cmill_context *context, const test_job *job) {
    cmill_ergo_table *table = NULL;
    assert_ok(cmill_ergo_table_create(context, &table, &last_error));
    assert_ok(cmill_ergo_table_build(table, ergo_job_of(job).height, job->rows, NULL, &last_error));
    return table;
}

typedef struct {
    cmill_context *context;
    const cmill_ergo_table *table;
    const test_job *job;
    outcome result;
    cmill_status status;
} table_use;

static void *list_hits(void *state) {
    table_use *use = state;
    const cmill_ergo_job job = ergo_job_of(use->job);
    use->result =
        (outcome){allocate(32 * job.count), 32 * job.count, .run.struct_size = sizeof(cmill_run)};
    use->status =
        cmill_ergo_hits(use->context, use->table, &job, use->result.bytes, &use->result.run, NULL);
    return NULL;
}

static uint64_t assert_hits_right(cmill_context *context, const cmill_ergo_table *table,
                                  const test_job *job) {
    table_use use = {context, table, job, .status = CMILL_OK};
    list_hits(&use);
    assert_ok(use.status);
    assert_as_on_cpu(job, &use.result);
    return use.result.run.devices;
}

TEST(a_table_keeps_its_buffers_for_the_next_height) {
    cmill_context *context = open_rig("opencl:0", "shard=4000", 0);
    cmill_ergo_table *table = build_table(context, &hits_job);
    static const uint32_t sizes[] = {500, 130, 900};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const test_job next = {ergo_hits_job, .seed = 1 + i, .rows = sizes[i], .count = 200};
        arm(HONEST, 0, EVERY_RESULT);
        assert_ok(
            cmill_ergo_table_build(table, ergo_job_of(&next).height, next.rows, NULL, &last_error));
        assert_int_equal(plan->buffers_made,
                         2 + (next.rows > 500 ? 8 : 0)); /* two for the sample */
        assert_hits_right(context, table, &next);
    }
    cmill_ergo_table_destroy(table);
    close_rig(context);
}

TEST(a_table_outlives_the_card_that_held_it) {
    cmill_context *context = open_rig_on_one_card("start_ms=0", 0);
    cmill_ergo_table *table = build_table(context, &hits_job);
    assert_int_equal(assert_hits_right(context, table, &hits_job), 1 << FAULTY);
    assert_ok(cmill_device_mark_broken(context, FAULTY, "unplugged", &last_error));

    outcome rows = {allocate((size_t)32 * hits_job.rows), (size_t)32 * hits_job.rows,
                    .tolerance = 0};
    assert_ok(cmill_ergo_table_read(table, 0, hits_job.rows, rows.bytes, &last_error));
    assert_as_on_cpu(&(test_job){ergo_rows_job, .rows = hits_job.rows}, &rows);
    assert_int_equal(
        assert_hits_right(context, table, &(test_job){ergo_hits_job, .rows = 500, .count = 3}), 1);
    assert_int_equal(assert_hits_right(context, table, &hits_job), 1);
    assert_ok(cmill_device_clear_broken(context, FAULTY, &last_error));
    assert_int_equal(assert_hits_right(context, table, &hits_job), 1 << FAULTY);
    cmill_ergo_table_destroy(table);
    close_rig(context);
}

static bool cancel_after_some_launches(const cmill_progress *progress, void *unused) {
    (void)unused;
    return progress->done == 0 || plan->launches[0] < 5;
}

TEST(a_build_stops_between_pieces_and_leaves_the_table_empty) {
    cmill_context *context = open_rig("opencl:0", "piece=300", 0);
    cmill_ergo_table *table = build_table(context, &hits_job);
    arm(HONEST, 0, EVERY_RESULT);
    cmill_run run = {.struct_size = sizeof run, .progress = cancel_after_some_launches};
    assert_fails(cmill_ergo_table_build(table, 1, 30000000, &run, &last_error), CMILL_CANCELLED,
                 "cancelled");
    assert_in_range(run.done, 1, 29999999);
    uint8_t row[32];
    assert_refused(cmill_ergo_table_read(table, 0, 1, row, &last_error), "table of 0");
    cmill_ergo_table_destroy(table);
    close_rig(context);
}

TEST(threads_share_a_table_while_a_card_fails) {
    const test_job job = {ergo_hits_job, .rows = 500, .count = 5000};
    cmill_context *context = open_rig_on_one_card("start_ms=0,launch=500", 0);
    cmill_ergo_table *table = build_table(context, &job);
    arm(WRONG_HIT, 12, EVERY_RESULT);
    table_use uses[4];
    pthread_t threads[COUNT_OF(uses)];
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        uses[i] = (table_use){context, table, &job, .status = CMILL_OK};
        assert_int_equal(pthread_create(&threads[i], NULL, list_hits, &uses[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(uses); i++) pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        assert_ok(uses[i].status);
        assert_as_on_cpu(&job, &uses[i].result);
    }
    assert_true(plan->strikes > 0 && warning_count == 1);
    cmill_ergo_table_destroy(table);
    close_rig(context);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_devices_all_get_disjoint_parts_of_a_long_job),
        cmocka_unit_test(a_sound_card_takes_over_from_a_faulty_one),
        cmocka_unit_test(auto_starts_cards_only_for_work_that_pays),
        cmocka_unit_test(a_card_that_two_drivers_list_is_used_once),
        cmocka_unit_test(a_broken_platform_hides_no_other),
        cmocka_unit_test(the_broken_mark_can_be_read_set_and_cleared),
        cmocka_unit_test(a_card_with_no_room_is_skipped_but_not_marked),
        cmocka_unit_test(a_table_is_not_left_to_a_driver_that_would_put_it_in_host_memory),
        cmocka_unit_test(kernels_that_need_smaller_groups_get_them),
        cmocka_unit_test(a_card_that_is_full_only_at_a_launch_is_not_marked_either),
        cmocka_unit_test(buffers_are_made_once_a_job_and_within_the_budget),
        cmocka_unit_test(a_table_keeps_its_buffers_for_the_next_height),
        cmocka_unit_test(a_table_outlives_the_card_that_held_it),
        cmocka_unit_test(a_build_stops_between_pieces_and_leaves_the_table_empty),
        cmocka_unit_test(threads_share_a_table_while_a_card_fails),
    };
    return set_up_rig(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : skipped_status();
}
