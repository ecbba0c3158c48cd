/* The small part of cmocka that the kernel checks and the conformance suite use. It is for cross
 * builds and the GPU kit, which have no copy of cmocka. The first failure ends the program. So does
 * a skip, because the emulated CPU has every feature. */
#ifndef CMILL_TESTS_BARE_CMOCKA_H
#define CMILL_TESTS_BARE_CMOCKA_H

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    void *initial_state;
};

#define print_message printf
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define _fail(file, line) (print_error("%s:%d: failed\n", file, line), exit(1))
#define skip() _fail(__FILE__, __LINE__)

#define assert_true(claim) ((claim) ? (void)0 : _fail(__FILE__, __LINE__))
#define assert_non_null(pointer) assert_true(pointer)
#define assert_ptr_equal(a, b) assert_true((a) == (b))
#define assert_int_equal(a, b) assert_true((uint64_t)(a) == (uint64_t)(b))
#define assert_in_range(value, min, max) assert_true((uint64_t)(value) - (min) <= (max) - (min))
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)

static const char *test_filter __attribute__((unused)) = "*";
#define cmocka_set_test_filter(pattern) (test_filter = (pattern))

/* Fails if the filter leaves no test. */
static inline int _cmocka_run_group_tests(const char *group, const struct CMUnitTest *tests,
                                          size_t count, void *set_up, void *tear_down) {
    (void)set_up;
    (void)tear_down;
    size_t passed = 0;
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        if (fnmatch(test_filter, test->name, 0) != 0) continue;
        printf("%s\n", test->name);
        fflush(stdout);
        void *state = test->initial_state;
        test->test_func(&state);
        passed++;
    }
    printf("%s: %zu passed\n", group, passed);
    return passed == 0;
}

#define cmocka_unit_test(function)                                                                 \
    { #function, function, NULL }
#define cmocka_run_group_tests_name(group, tests, set_up, tear_down)                               \
    _cmocka_run_group_tests(group, tests, sizeof(tests) / sizeof *(tests), set_up, tear_down)

#endif
