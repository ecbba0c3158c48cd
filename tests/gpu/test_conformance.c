/* Runs every GPU kernel on the devices that the command line names, and compares it with the CPU.
 *
 * Usage: test_conformance DEVICES [--short | --simulator] [TUNING]
 *
 * Both options choose only the short jobs. A simulator must also leave the log that OCLGRIND_LOG
 * names empty.
 */
#include "jobs.h"

#include <sys/stat.h>

static const char *devices, *extra_tuning = "";
static bool is_short;
static uint64_t first_seed;
static uint32_t methods_used;

typedef struct {
    const char *name, *tuning;
    int32_t check;
    bool suits_short_run;
} setting;

/* The tiny sizes put a boundary of every kind inside every job. */
static const setting settings[] = {
    {"usual sizes", "", CMILL_CHECKED_SAMPLE, true},
    {"tiny sizes", "group=64,launch=37,piece=5,shard=1056,winners=3", CMILL_CHECKED_SAMPLE, true},
    {"uploads, all checked", "group=128,launch=300,piece=29,shard=4000", CMILL_CHECKED_ALL, false},
};

static const setting *in_force;
static cmill_context *context;

static cmill_status open_context(const setting *wanted) {
    char tuning[200];
    snprintf(tuning, sizeof tuning, "%s,%s", wanted->tuning, extra_tuning);
    const cmill_options options = {.struct_size = sizeof options,
                                   .devices = devices,
                                   .tuning = tuning,
                                   .check = wanted->check};
    in_force = wanted;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    return cmill_context_require_devices(context, &last_error);
}

static void check(test_job job) {
    static uint64_t jobs_run;
    job.seed = first_seed + jobs_run++;
    const cmill_run run = assert_job_right(context, &job);
    methods_used |= run.methods;
    const bool finds_proofs =
        job.run == webcash_job || job.run == ergo_scan_job || job.run == bittensor_job;
    const bool cpu_built_it = job.run == ergo_rows_job && in_force->check == CMILL_CHECKED_ALL;
    assert_true(run.devices > 1 && (run.devices & 1) == cpu_built_it);
    assert_int_equal(run.checked, finds_proofs ? CMILL_CHECKED_ALL : in_force->check);
}

static bool launches_are_long(void) {
    return !is_short && !*in_force->tuning;
}

TEST(webcash) {
    check((test_job){webcash_job, .units = 1, .count = 1});
    check((test_job){webcash_job, .units = 3, .difficulty = 4, .start = 999700, .count = 300});
    check((test_job){webcash_job, .units = 290, .difficulty = 3, .start = 1990,
                     .count = is_short ? 3 : 90});
    if (launches_are_long())
        check((test_job){webcash_job, .units = 9, .difficulty = 17, .count = 1000000});
}

/* The kernel computes one word of the digest; this hash, found by search, has 36 zeros. */
TEST(webcash_past_32_zeros) {
    char prefix[65];
    snprintf(prefix, sizeof prefix, "%064d", 27097);
    /* The units are all alike, so that one nonce has more winners than a short list can hold. */
    cmill_webcash_unit units[5];
    for (size_t i = 0; i < COUNT_OF(units); i++)
        assert_ok(cmill_webcash_prepare(prefix, 64, &units[i], &last_error));
    static const uint64_t difficulties[] = {0, 31, 32, 36, 37};
    for (size_t i = 0; i < COUNT_OF(difficulties); i++)
        check((test_job){webcash_job, .units = COUNT_OF(units), .given_units = units,
                         .difficulty = difficulties[i], .start = 814250, .count = 50});
}

TEST(ergo) {
    check((test_job){ergo_scan_job, .rows = 1, .difficulty = 1, .count = 3});
    check((test_job){ergo_scan_job, .rows = 67, .difficulty = 3, .start = -(uint64_t)90,
                     .count = 90});
    check((test_job){ergo_hits_job, .rows = 35, .start = 0xfffffff0, .count = 70});
    check((test_job){ergo_rows_job, .rows = 40, .start = 3});
    if (is_short) return;
    check((test_job){ergo_hits_job, .rows = 263, .count = 3000});
    check((test_job){ergo_rows_job, .rows = 264});
    if (launches_are_long())
        check((test_job){ergo_scan_job, .rows = 30011, .difficulty = 5000, .count = 300000});
}

TEST(bittensor) {
    check((test_job){bittensor_job, .difficulty = 1, .start = 5, .count = 1});
    check((test_job){bittensor_job, .difficulty = UINT64_MAX, .count = 70});
    for (uint64_t bits = 8; bits <= 64; bits += 8) /* a carry into each byte, and the wrap */
        check((test_job){bittensor_job, .difficulty = 60,
                         .start = ((uint64_t)1 << (bits - 1)) * 2 - 9, .count = 100});
    if (launches_are_long())
        check((test_job){bittensor_job, .difficulty = 500000, .count = UINT64_MAX});
}

TEST(integration) {
    static const uint64_t counts[] = {1, 2, 3, 4, 513, 2048, 2049, 12288, 12290};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        check(
            (test_job){integrate_job, .make_row = uniform, .count = counts[i], .width = 1 + i % 2});
    for (cmill_rule rule = CMILL_RULE_SIMPSON13; rule <= CMILL_RULE_TRAPEZOID; rule++)
        check((test_job){integrate_job, .make_row = bunched, .rule = rule,
                         .count = is_short ? 13 : 1200007});
    if (is_short) return;
    for (size_t i = 0; i < ELEMENT_MAKERS; i++)
        check((test_job){integrate_job, .make_row = element_makers[i], .count = 30000});
}

/* Returns whether the device uses the tensor screen, which is known once a job of width 128 has
 * run. */
static bool has_tensor_screen(void) {
    return methods_used & CMILL_METHOD_TENSOR;
}

static test_job assignment(uint64_t vectors, uint32_t centroids, size_t width) {
    return (test_job){assign_job,     .count = vectors,    .rows = centroids,
                      .width = width, .make_row = bunched, .make_centroid = bunched};
}

TEST(assignment_shapes) {
    check(assignment(1, 1, 1));
    check(assignment(17, 3, 7));
    check(assignment(5, 129, 17));
    if (is_short) return;
    check(assignment(65, 4, 8));
    check(assignment(300, 257, 128));
    test_job codes_only = assignment(70, 300, 33);
    codes_only.skips_residuals = true;
    check(codes_only);
    check(assignment(3, 5, 8192));
    if (launches_are_long()) check(assignment(130, 17000, 128)); /* three shards */

    if (!has_tensor_screen()) return;
    /* Each of these is at an edge of one of the forms in which the tensor screen is compiled. */
    static const size_t widths[] = {48, 64, 65, 112, 129, 144, 145, 208, 257, 273, 336, 337};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        check(assignment(launches_are_long() ? 270 : 19, 33 + (uint32_t)i, widths[i]));
}

TEST(assignment_of_float16) {
    static const size_t widths[] = {7, 51, 1, 128};
    for (size_t i = 0; i < (is_short ? 2 : COUNT_OF(widths)); i++) {
        test_job job = assignment(is_short ? 11 : 75, 21, widths[i]);
        job.has_half_rows = true;
        check(job);
    }
}

static void check_tight_problem(tight_problem problem) {
    check((test_job){assign_job, .count = 1, .rows = TIGHT_CENTROIDS, .width = problem.width,
                     .problem = &problem});
    free(problem.row);
    free(problem.centroids);
}

TEST(assignment_of_hard_data) {
    if (is_short) return;
    for (size_t i = 0; i < (size_t)ELEMENT_MAKERS * ELEMENT_MAKERS; i++) {
        /* The job has more rows than a launch's sample, so that a wrong code would reach the
         * results. */
        test_job job =
            assignment(launches_are_long() ? 150 : 20, 3 + (uint32_t)(i * 7 % 40), 4 + 4 * (i % 9));
        job.make_row = element_makers[i / ELEMENT_MAKERS];
        job.make_centroid = element_makers[i % ELEMENT_MAKERS];
        check(job);
        job.width += 44; /* which suits the tensor screen */
        job.count /= 3;
        if (has_tensor_screen() && launches_are_long()) check(job);
    }
    for (size_t i = 0; i < TIGHT_PROBLEMS; i++) check_tight_problem(make_tight_problem(i));
    check_tight_problem(make_tight_problem_for_halves());
}

/* Only a card with the tensor screen has kernels of its own for these. */
TEST(training_and_encoding) {
    if (!has_tensor_screen()) return;
    const struct {
        size_t width;
        uint32_t nbits;
        element_maker *make_row, *make_centroid;
    } cases[] = {{48, 1, uniform, uniform},
                 {52, 2, sparse_integers, sparse_integers},
                 {50, 4, near_duplicates, last_bit_apart},
                 {49, 8, scaled_by_element, subnormal}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        test_job job = {kmeans_job,
                        .count = launches_are_long() ? 90 : 45,
                        .rows = 9,
                        .width = cases[i / 2].width,
                        .make_row = cases[i / 2].make_row,
                        .make_centroid = cases[i / 2].make_centroid,
                        .has_half_rows = i % 2,
                        .nbits = cases[i / 2].nbits};
        check(job);
        job.run = encode_job;
        check(job);
    }
}

static bool simulator_found_nothing(void) {
    const char *path = getenv("OCLGRIND_LOG");
    struct stat log;
    if (path && stat(path, &log) == 0 && log.st_size == 0) return true;
    print_error("the simulator's log, %s, is missing or has findings\n", path ? path : "unnamed");
    return false;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(webcash),
        cmocka_unit_test(webcash_past_32_zeros),
        cmocka_unit_test(ergo),
        cmocka_unit_test(bittensor),
        cmocka_unit_test(integration),
        cmocka_unit_test(assignment_shapes),
        cmocka_unit_test(assignment_of_float16),
        cmocka_unit_test(assignment_of_hard_data),
        cmocka_unit_test(training_and_encoding),
    };
    if (argc < 2) return 2;
    devices = argv[1];
    const bool on_simulator = argc > 2 && strcmp(argv[2], "--simulator") == 0;
    is_short = on_simulator || (argc > 2 && strcmp(argv[2], "--short") == 0);
    const int tuning_at = is_short ? 3 : 2;
    if (argc > tuning_at) extra_tuning = argv[tuning_at];
    first_seed = test_seed() << 32;
    int failures = 0;
    for (const setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (is_short && !each->suits_short_run) continue;
        if (open_context(each) != CMILL_OK) {
            print_message("skipped: %s\n", last_error.message);
            cmill_context_destroy(context);
            return skipped_status();
        }
        failures += cmocka_run_group_tests_name(each->name, tests, NULL, NULL);
        cmill_context_destroy(context);
        /* Each new context starts the log afresh. */
        if (on_simulator && !simulator_found_nothing()) failures++;
    }
    print_message("methods used: %u\n", methods_used);
    return failures > 0;
}
