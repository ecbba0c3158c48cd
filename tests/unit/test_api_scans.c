/* Tests the three scans as a program sees them, through the shared library and on several
 * threads. */
#include "support.h"

static cmill_context *alone, *threaded;

static cmill_run cancelling_run(void) {
    return (cmill_run){.struct_size = sizeof(cmill_run), .progress = cancel_once_started};
}

enum { UNITS = 150 };

static cmill_webcash_job mixed_units(cmill_webcash_unit units[UNITS]) {
    uint64_t seed = test_seed();
    random_bytes(units, UNITS * sizeof *units, &seed);
    for (size_t i = 0; i < UNITS; i++) units[i].prefix_size = i % 5 ? 512 : 64 + 64 * (i % 3);
    return (cmill_webcash_job){
        .struct_size = sizeof(cmill_webcash_job), .units = units, .unit_count = UNITS};
}

TEST(webcash_batch_equals_its_units_one_by_one) {
    cmill_webcash_unit units[UNITS];
    cmill_webcash_job job = mixed_units(units);
    job.difficulty = 12;
    job.start = 996001;
    cmill_webcash_find finds[UNITS], single;
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(cmill_webcash_scan(threaded, &job, finds, &run, &last_error));
    assert_int_equal(run.done, UNITS * 3999);
    assert_true(run.checked == CMILL_CHECKED_ALL && run.devices == 1);

    size_t found = 0;
    job.unit_count = 1;
    for (size_t i = 0; i < UNITS; i++) {
        job.units = &units[i];
        assert_ok(cmill_webcash_scan(alone, &job, &single, NULL, &last_error));
        assert_memory_equal(&finds[i], &single, offsetof(cmill_webcash_find, found) + 1);
        found += single.found;
    }
    assert_in_range(found, 1, UNITS - 1);
}

TEST(webcash_keeps_its_finds_when_cancelled) {
    static cmill_webcash_unit units[20000];
    static cmill_webcash_find finds[COUNT_OF(units)];
    for (size_t i = 0; i < COUNT_OF(units); i++) units[i].prefix_size = 64;
    const cmill_webcash_job job = {
        .struct_size = sizeof job, .units = units, .unit_count = COUNT_OF(units)};
    cmill_run run = cancelling_run();
    assert_fails(cmill_webcash_scan(threaded, &job, finds, &run, &last_error), CMILL_CANCELLED,
                 NULL);
    assert_in_range(run.done, 1, COUNT_OF(units) * CMILL_WEBCASH_NONCES - 1);
    assert_true(run.seconds > 0);
    size_t found = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) found += finds[i].found;
    assert_in_range(found, 1, COUNT_OF(units) - 1);
}

TEST(webcash_refuses_bad_jobs) {
    cmill_webcash_unit units[UNITS];
    cmill_webcash_find finds[UNITS];
    const cmill_webcash_job good = mixed_units(units);
    cmill_webcash_job job = good;
    job.difficulty = 257;
    assert_refused(cmill_webcash_scan(alone, &job, finds, NULL, &last_error), "difficulty");
    job = good;
    job.start = 1;
    job.count = UINT64_MAX;
    assert_refused(cmill_webcash_scan(alone, &job, finds, NULL, &last_error), "last nonce");
    job = good;
    job.unit_count = 0;
    assert_refused(cmill_webcash_scan(alone, &job, finds, NULL, &last_error), "no work units");
    assert_refused(cmill_webcash_scan(alone, &good, NULL, NULL, &last_error), "finds");
    units[3].prefix_size = 76;
    assert_refused(cmill_webcash_scan(alone, &good, finds, NULL, &last_error), "unit 3");
}

static cmill_ergo_table *build_table(uint32_t height, uint32_t rows) {
    cmill_ergo_table *table;
    assert_ok(cmill_ergo_table_create(threaded, &table, &last_error));
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(cmill_ergo_table_build(table, height, rows, &run, &last_error));
    assert_true(run.done == rows && run.checked == CMILL_CHECKED_SAMPLE);
    return table;
}

/* Scans, and compares the winners with the list of all hits. */
static cmill_status compare_scan_with_hits(const cmill_ergo_table *table, cmill_ergo_job job,
                                           cmill_run *run) {
    cmill_ergo_solution *solutions;
    size_t count, next = 0;
    const cmill_status status =
        cmill_ergo_scan(threaded, table, &job, &solutions, &count, run, &last_error);
    job.count = run->done;
    uint8_t *hits = allocate(32 * job.count);
    if (table)
        assert_int_equal(cmill_ergo_hits(alone, table, &job, hits, NULL, NULL), CMILL_ERROR_INPUT);
    assert_int_equal(cmill_ergo_hits(threaded, table, &job, hits, NULL, NULL), CMILL_OK);
    for (uint64_t i = 0; i < job.count; i++) {
        if (memcmp(hits + 32 * i, job.target, 32) >= 0) continue;
        assert_true(next < count && solutions[next].nonce == job.start + i);
        assert_memory_equal(solutions[next++].hit, hits + 32 * i, 32);
    }
    assert_true(next == count && count > 0);
    free(hits);
    cmill_free(solutions);
    return status;
}

TEST(ergo_reports_every_winner_however_it_gets_its_rows) {
    cmill_ergo_table *table = build_table(9, 1009);
    cmill_ergo_job job = {.struct_size = sizeof job,
                          .height = 9,
                          .rows = 1009,
                          .target = {0xc0},
                          .start = -5000ULL,
                          .count = 5000};
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(compare_scan_with_hits(table, job, &run));
    assert_true(run.done == 5000 && run.setup_seconds == 0 && run.checked == CMILL_CHECKED_ALL);
    assert_ok(compare_scan_with_hits(NULL, job, &run));
    assert_true(run.done == 5000 && run.setup_seconds > 0);
    job.count = 1009 * 65 / 2148; /* the longest that does not pay for a table */
    assert_ok(compare_scan_with_hits(NULL, job, &run));
    assert_true(run.setup_seconds == 0);

    job.start = 0;
    job.count = UINT64_MAX;
    job.target[0] = 0x20;
    run = cancelling_run();
    assert_fails(compare_scan_with_hits(table, job, &run), CMILL_CANCELLED, NULL);
    cmill_ergo_table_destroy(table);
}

TEST(ergo_table_is_rebuilt_for_other_heights) {
    cmill_ergo_table *table = build_table(1, 300);
    static const uint32_t sizes[] = {300, 100, 700};
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        cmill_ergo_table *fresh = build_table(2 + i, sizes[i]);
        assert_ok(cmill_ergo_table_build(table, 2 + i, sizes[i], NULL, &last_error));
        uint8_t rows[2][700][32];
        assert_ok(cmill_ergo_table_read(table, 0, sizes[i], (uint8_t *)rows[0], &last_error));
        assert_ok(cmill_ergo_table_read(fresh, 0, sizes[i], (uint8_t *)rows[1], &last_error));
        assert_memory_equal(rows[0], rows[1], sizeof rows[0][0] * sizes[i]);
        assert_refused(cmill_ergo_table_read(table, sizes[i], 1, (uint8_t *)rows, &last_error),
                       "pass the end");
        cmill_ergo_table_destroy(fresh);
    }
    cmill_ergo_table_destroy(table);
}

/* The row is from Python's hashlib. */
TEST(ergo_rows_are_returned_big_endian) {
    cmill_ergo_table *table = build_table(614400, 10);
    uint8_t row[32];
    assert_ok(cmill_ergo_table_read(table, 7, 1, row, &last_error));
    assert_hex(row, "008c12ea7a075e3d15f8ef4f659fcb938900548291dd050cc0670a1cfd577462");
    cmill_ergo_table_destroy(table);
}

TEST(ergo_refuses_a_table_that_is_stale_or_unfinished) {
    cmill_ergo_table *table = build_table(5, 100);
    cmill_ergo_job job = {.struct_size = sizeof job, .height = 6, .rows = 100, .count = 1};
    uint8_t hit[32];
    assert_refused(cmill_ergo_hits(threaded, table, &job, hit, NULL, &last_error), "for height 5");

    cmill_run run = cancelling_run();
    job.rows = 1U << 24;
    assert_fails(cmill_ergo_table_build(table, 6, job.rows, &run, &last_error), CMILL_CANCELLED,
                 NULL);
    assert_in_range(run.done, 1, job.rows - 1);
    assert_refused(cmill_ergo_hits(threaded, table, &job, hit, NULL, &last_error), "has 0 rows");
    job.rows = 100;
    assert_ok(cmill_ergo_table_build(table, 6, job.rows, NULL, &last_error));
    assert_ok(cmill_ergo_hits(threaded, table, &job, hit, NULL, &last_error));

    job.start = UINT64_MAX;
    job.count = 2;
    assert_refused(cmill_ergo_hits(threaded, table, &job, hit, NULL, &last_error), "at most 1");
    assert_refused(cmill_ergo_verify(&job, 0, hit, &(bool){false}, &last_error), "target");
    cmill_ergo_table_destroy(table);
}

static cmill_bittensor_job make_challenge(uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE]) {
    uint64_t seed = test_seed();
    uint8_t key[32];
    random_bytes(key, sizeof key, &seed);
    assert_ok(cmill_bittensor_prepare(256, key, key, key, prefix, &last_error));
    return (cmill_bittensor_job){
        .struct_size = sizeof(cmill_bittensor_job), .prefix = prefix, .count = UINT64_MAX};
}

TEST(bittensor_first_winner_does_not_depend_on_threads) {
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE], seal[32];
    cmill_bittensor_job job = make_challenge(prefix);
    job.difficulty = 8000;
    for (uint64_t trial = 0; trial < 30; trial++) {
        job.start = trial * 10000 - 105000; /* some wrap */
        cmill_bittensor_find first, raced;
        cmill_run run = {.struct_size = sizeof run};
        assert_ok(cmill_bittensor_scan(alone, &job, &first, &run, &last_error));
        assert_int_equal(run.done, first.nonce - job.start + 1);
        assert_ok(cmill_bittensor_scan(threaded, &job, &raced, NULL, &last_error));
        assert_true(first.found && raced.found && first.nonce == raced.nonce);
        bool valid;
        assert_ok(cmill_bittensor_verify(&job, raced.nonce, seal, &valid, &last_error));
        assert_true(valid);
        assert_memory_equal(seal, raced.seal, sizeof seal);
    }
}

TEST(bittensor_counts_its_tries_when_cancelled) {
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    cmill_bittensor_job job = make_challenge(prefix);
    job.difficulty = UINT64_MAX;
    cmill_bittensor_find find;
    cmill_run run = cancelling_run();
    assert_fails(cmill_bittensor_scan(threaded, &job, &find, &run, &last_error), CMILL_CANCELLED,
                 NULL);
    assert_true(!find.found && run.done > 0 && run.seconds > 0);
}

TEST(bittensor_refuses_bad_jobs) {
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    cmill_bittensor_job job = make_challenge(prefix);
    cmill_bittensor_find find;
    assert_refused(cmill_bittensor_scan(alone, &job, &find, NULL, &last_error), "difficulty");
    job.difficulty = 1;
    job.count = 0;
    assert_refused(cmill_bittensor_scan(alone, &job, &find, NULL, &last_error), "count");
    prefix[26] = 0;
    assert_refused(cmill_bittensor_scan(alone, &job, &find, NULL, &last_error), "netuid 0");
    prefix[0] = 'S';
    assert_refused(cmill_bittensor_scan(alone, &job, &find, NULL, &last_error), "does not begin");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(webcash_batch_equals_its_units_one_by_one),
        cmocka_unit_test(webcash_keeps_its_finds_when_cancelled),
        cmocka_unit_test(webcash_refuses_bad_jobs),
        cmocka_unit_test(ergo_reports_every_winner_however_it_gets_its_rows),
        cmocka_unit_test(ergo_table_is_rebuilt_for_other_heights),
        cmocka_unit_test(ergo_rows_are_returned_big_endian),
        cmocka_unit_test(ergo_refuses_a_table_that_is_stale_or_unfinished),
        cmocka_unit_test(bittensor_first_winner_does_not_depend_on_threads),
        cmocka_unit_test(bittensor_counts_its_tries_when_cancelled),
        cmocka_unit_test(bittensor_refuses_bad_jobs),
    };
    alone = make_context(1, 0);
    threaded = make_context(5, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(alone);
    cmill_context_destroy(threaded);
    return failures;
}
