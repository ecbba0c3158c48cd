/* Tests the small parts that everything else uses: error messages, conversions, exact sums, the
 * limits of containers, and the commit of output files. */
#define _XOPEN_SOURCE 700 /* nftw */
#include "support.h"

#include "base/ascii.h"
#include "base/element.h"
#include "base/error.h"
#include "format/codec.h"
#include "integrate/exact_sum.h"
#include "os/output_file.h"
#include "os/resources.h"
#include "os/system_error.h"

#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(outside_text_stays_one_harmless_line) {
    cmill_error error;
    cmill_error_format(&error, "%s",
                       "a\nb\033[2J \xc3\xa9\xe2\x82\xac \xff \xc2\x9b \xe2\x80\xa8 \xe2\x82");
    assert_string_equal(
        error.message,
        "a\\x0ab\\x1b[2J \xc3\xa9\xe2\x82\xac \\xff \\xc2\\x9b \\xe2\\x80\\xa8 \\xe2\\x82");

    char endless[5000] = {0};
    memset(endless, '\n', sizeof endless - 1);
    cmill_error_format(&error, "%s", endless);
    assert_in_range(strlen(error.message), MESSAGE_CAPACITY - 5, MESSAGE_CAPACITY - 1);
}

TEST(a_cause_and_a_row_outlast_the_longest_rewording_but_not_a_new_error) {
    char endless[5000] = {0};
    memset(endless, 'x', sizeof endless - 1);
    cmill_error error;
    assert_int_equal(FAIL_ROW(&error, 1ULL << 40, "%s", endless), CMILL_ERROR_INPUT);
    cmill_fail_in(&error, CMILL_ERROR_INPUT, endless);
    const cmill_error copy = error;
    assert_int_equal(cmill_error_cause(&copy), CMILL_CAUSE_BAD_ROW);
    assert_int_equal(cmill_error_row(&copy), 1ULL << 40);

    cmill_fail_in(&error, cmill_fail_errno(&error, EACCES, "open", "a file"), "a folder");
    assert_int_equal(cmill_error_cause(&error), CMILL_CAUSE_FORBIDDEN);
    assert_int_equal(error.system_error, EACCES);
    assert_int_equal(cmill_error_row(&error), -1);

    cmill_error_format(&error, "another");
    assert_int_equal(cmill_error_cause(&error), CMILL_CAUSE_OTHER);
    assert_int_equal(cmill_error_cause(NULL), CMILL_CAUSE_OTHER);
    assert_int_equal(cmill_error_row(NULL), -1);
}

TEST(only_the_case_of_ascii_letters_is_ignored) {
    assert_true(ascii_equal_ignoring_case("AZ-az", "az-AZ"));
    assert_false(ascii_equal_ignoring_case("f16", "f1"));
    assert_false(ascii_equal_ignoring_case("f1", "f16"));
    assert_false(ascii_equal_ignoring_case("@", "`"));
    assert_false(ascii_equal_ignoring_case("[", "{"));
    assert_false(ascii_equal_ignoring_case("\xc9", "\xe9"));
    assert_true(ascii_starts_with_ignoring_case("Date: today", "date:"));
    assert_true(ascii_starts_with_ignoring_case("", ""));
    assert_false(ascii_starts_with_ignoring_case("Dat", "date:"));
}

TEST(every_half_converts_exactly) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        const uint16_t half = (uint16_t)bits;
        const int exponent = half >> 10 & 31, fraction = half & 1023;
        float expected = exponent ? ldexpf((float)(1024 + fraction), exponent - 25)
                                  : ldexpf((float)fraction, -24);
        if (exponent == 31) expected = fraction ? NAN : INFINITY;
        float got;
        cmill_elements_to_f32(&got, &half, CMILL_F16, sizeof half, 1);
        assert_true(isnan(expected) ? isnan(got) : fabsf(got) == expected);
        assert_int_equal(signbit(got) != 0, half >> 15);
    }
}

TEST(base58_keeps_leading_zeros_and_respects_capacity) {
    uint8_t bytes[4];
    assert_int_equal(cmill_base58_decode(bytes, 4, "115S"), 4); /* 4 x 58 + 25 = 257 */
    assert_memory_equal(bytes, "\0\0\1\1", 4);
    assert_int_equal(cmill_base58_decode(bytes, 4, "z"), 1);
    assert_int_equal(bytes[0], 57);
    assert_int_equal(cmill_base58_decode(bytes, 4, "1115S"), SIZE_MAX);
    assert_int_equal(cmill_base58_decode(bytes, 4, "zzzzzz"), SIZE_MAX);
    assert_int_equal(cmill_base58_decode(bytes, 4, "0"), SIZE_MAX);
}

TEST(exact_sum_loses_nothing_between_huge_terms) {
    uint64_t seed = test_seed();
    for (int trial = 0; trial < 200; trial++) {
        exact_sum ups = {0}, downs = {0}, all = {0};
        const double kept = ldexp(next_random_float(&seed), (int)random_below(&seed, 2090) - 1070);
        cmill_exact_sum_add(&ups, kept);
        for (int i = 0; i < 50; i++) {
            const double term =
                ldexp(next_random_float(&seed) / 3.0, (int)random_below(&seed, 2098) - 1074);
            cmill_exact_sum_add(&ups, term);
            cmill_exact_sum_add(&downs, -term);
        }
        cmill_exact_sum_merge(&all, &ups, 16);
        cmill_exact_sum_merge(&all, &downs, 7);
        cmill_exact_sum_merge(&all, &downs, 9);
        assert_true(cmill_exact_sum_scaled(&all, 16, 1) == kept);
    }
}

#ifndef _WIN32
/* This folder stands for the file system's root, and gets a /proc and a /sys of its own. */
static char root[] = "root-XXXXXX";

/* Writes a file under `root`, and creates the folders on its path. */
static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts;
    (void)kind;
    (void)place;
    return remove(path);
}

TEST(cgroup_limits_are_honoured) {
    assert_non_null(mkdtemp(root));
    const uint32_t cpus = cmill_usable_cpus(root);
    put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
    assert_int_equal(cmill_available_memory(root), 8000 * KIB);

    put("proc/self/cgroup", "0::/pod/job\n");
    put("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/pod/job/memory.max", "max\n");
    put("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
    assert_int_equal(cmill_usable_cpus(root), min_u64(cpus, 2));
    put("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
    assert_int_equal(cmill_usable_cpus(root), 1);
    put("sys/fs/cgroup/pod/memory.max", "5000\n");
    put("sys/fs/cgroup/pod/memory.current", "4000\n");
    put("sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 700\nactive_file 300\n");
    assert_int_equal(cmill_available_memory(root), 2000);

    /* The rest uses cgroups of version 1, in a container that sees its own group as the root. */
    put("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cmill_usable_cpus(root), cpus);
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(cmill_usable_cpus(root), 1);
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    assert_int_equal(cmill_available_memory(root), 6000);
    nftw(root, remove_entry, 8, FTW_DEPTH);
}
#endif

TEST(outputs_take_their_names_together_or_not_at_all) {
    char folder[] = "outputs-XXXXXX", paths[3][32];
    assert_non_null(mkdtemp(folder));
    output_file files[3];
    for (int i = 0; i < 3; i++) snprintf(paths[i], sizeof paths[i], "%s/%d", folder, i);
    assert_ok(cmill_output_open(files, paths[0], &last_error));
    assert_ok(
        cmill_outputs_commit(files, 1, &last_error)); /* This leaves an empty file to replace. */
    cmill_output_close(files);

    for (int i = 0; i < 3; i++) {
        assert_ok(cmill_output_open(&files[i], paths[i], &last_error));
        assert_ok(cmill_output_write(&files[i], "new", 3, 0, &last_error));
    }
    assert_int_equal(mkdir(paths[2], 0700), 0); /* The last file cannot replace a folder. */
    assert_refused(cmill_outputs_commit(files, 3, &last_error), paths[2]);
    for (int i = 0; i < 3; i++) cmill_output_close(&files[i]);
    struct stat old;
    assert_true(stat(paths[0], &old) == 0 && old.st_size == 0);
    assert_true(unlink(paths[0]) == 0 && rmdir(paths[2]) == 0);
    assert_int_equal(rmdir(folder), 0); /* It would fail if anything else were left. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outside_text_stays_one_harmless_line),
        cmocka_unit_test(a_cause_and_a_row_outlast_the_longest_rewording_but_not_a_new_error),
        cmocka_unit_test(only_the_case_of_ascii_letters_is_ignored),
        cmocka_unit_test(every_half_converts_exactly),
        cmocka_unit_test(base58_keeps_leading_zeros_and_respects_capacity),
        cmocka_unit_test(exact_sum_loses_nothing_between_huge_terms),
#ifndef _WIN32
        cmocka_unit_test(cgroup_limits_are_honoured),
#endif
        cmocka_unit_test(outputs_take_their_names_together_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
