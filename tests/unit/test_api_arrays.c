/* Tests assignment and the API's own rules, through the shared library. */
#include "plaid_data.h"

#include <unistd.h>

static cmill_context *alone, *threaded;

enum { ROWS = 1500, CENTROIDS = 300, WIDTH = 20 };

typedef struct {
    int64_t codes[ROWS];
    float residuals[ROWS][WIDTH];
} assignment;

static void assign(cmill_context *context, const cmill_matrix *vectors,
                   const cmill_matrix *centroids, assignment *result) {
    cmill_plaid_codebook *codebook;
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(cmill_plaid_codebook_create(context, centroids, &codebook, &run, &last_error));
    assert_int_equal(run.done, centroids->rows);
    assert_ok(cmill_plaid_assign(codebook, vectors, result->codes, (float *)result->residuals, &run,
                                 &last_error));
    assert_int_equal(run.done, vectors->rows);
    cmill_plaid_codebook_destroy(codebook);
}

TEST(assignment_is_the_same_for_any_layout_threads_and_budget) {
    uint64_t seed = test_seed();
    static float x[ROWS][WIDTH], c[CENTROIDS][WIDTH];
    static double transposed_backwards[WIDTH][ROWS];
    for (size_t i = 0; i < WIDTH; i++) {
        for (size_t row = 0; row < ROWS; row++)
            transposed_backwards[i][ROWS - 1 - row] = x[row][i] = next_random_float(&seed);
        for (size_t row = 0; row < CENTROIDS; row++) c[row][i] = next_random_float(&seed);
    }
    const cmill_matrix centroids = {
        .struct_size = sizeof centroids, .data = c, .rows = CENTROIDS, .columns = WIDTH};
    const cmill_matrix plain = {
        .struct_size = sizeof plain, .data = x, .rows = ROWS, .columns = WIDTH};
    const cmill_matrix strided = {sizeof strided,
                                  &transposed_backwards[0][ROWS - 1],
                                  ROWS,
                                  WIDTH,
                                  -8,
                                  sizeof transposed_backwards[0],
                                  CMILL_F64,
                                  0,
                                  NULL};
    static assignment expected, got;
    assign(alone, &plain, &centroids, &expected);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < WIDTH; i++)
            assert_true(expected.residuals[row][i] == x[row][i] - c[expected.codes[row]][i]);

    cmill_context *contexts[] = {threaded, make_context(3, 400 * KIB)};
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        memset(&got, 0, sizeof got);
        assign(contexts[i], &strided, &centroids, &got);
        assert_memory_equal(&got, &expected, sizeof got);
    }
    cmill_context_destroy(contexts[1]);
}

TEST(assignment_with_no_finite_centroid_gives_zero) {
    const float x[] = {1, 2}, c[] = {INFINITY, NAN};
    const cmill_matrix vectors = {
        .struct_size = sizeof vectors, .data = x, .rows = 2, .columns = 1};
    const cmill_matrix centroids = {
        .struct_size = sizeof centroids, .data = c, .rows = 2, .columns = 1};
    static assignment got = {.codes = {9, 9}};
    assign(alone, &vectors, &centroids, &got);
    assert_true(got.codes[0] == 0 && got.codes[1] == 0);
}

/* A progress callback that is so slow that the next report is due as soon as it returns. Two
 * reports come before the first batch. */
static bool cancel_at_third_call(const cmill_progress *progress, void *calls) {
    (void)progress;
    usleep(60000);
    return ++*(int *)calls < 3;
}

TEST(assignment_can_be_cancelled_inside_a_slow_batch) {
    enum { FEW = 32, MANY = 100000, WIDE = 64 };
    uint64_t seed = test_seed();
    float *c = make_matrix(last_bit_apart, MANY, WIDE, &seed);
    cmill_matrix matrix = {sizeof matrix, c, MANY, .columns = WIDE};
    cmill_plaid_codebook *codebook;
    assert_ok(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error));
    int calls = 0;
    int64_t codes[FEW];
    cmill_run run = {.struct_size = sizeof run, .progress = cancel_at_third_call, .user = &calls};
    matrix.rows = FEW;
    assert_fails(cmill_plaid_assign(codebook, &matrix, codes, NULL, &run, &last_error),
                 CMILL_CANCELLED, "cancelled");
    assert_int_equal(run.done, 0);
    cmill_plaid_codebook_destroy(codebook);
    free(c);
}

TEST(assignment_refuses_to_write_over_its_vectors) {
    float values[12] = {1, 2, 3, 4, 5, 6, 7, 8};
    cmill_matrix matrix = {sizeof matrix, values + 6, 2, 2, .row_stride = -8}; /* values 4 to 7 */
    cmill_plaid_codebook *codebook;
    int64_t codes[2];
    assert_ok(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error));
    for (size_t at = 0; at <= 8; at++)
        assert_fails(cmill_plaid_assign(codebook, &matrix, codes, values + at, NULL, &last_error),
                     at % 8 ? CMILL_ERROR_INPUT : CMILL_OK, at % 8 ? "overlaps" : NULL);
    cmill_plaid_codebook_destroy(codebook);
}

TEST(assignment_refuses_bad_matrices) {
    const float values[4] = {0};
    cmill_matrix matrix = {.struct_size = sizeof matrix, .data = values, .rows = 2, .columns = 2};
    cmill_plaid_codebook *codebook;
    int64_t codes[2];
    assert_ok(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error));
    assert_refused(cmill_plaid_assign(codebook, &matrix, NULL, NULL, NULL, &last_error), "codes");
    matrix.columns = 1;
    assert_refused(cmill_plaid_assign(codebook, &matrix, codes, NULL, NULL, &last_error),
                   "width 1");
    cmill_plaid_codebook_destroy(codebook);

    matrix.columns = CMILL_PLAID_MAX_WIDTH + 1;
    assert_refused(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error),
                   "65536");
    assert_null(codebook);
    matrix.columns = CMILL_PLAID_MAX_WIDTH;
    matrix.rows = CMILL_PLAID_MAX_CENTROIDS;
    assert_fails(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error),
                 CMILL_ERROR_TOO_LARGE, "TiB");
    matrix.type = CMILL_I32;
    assert_refused(cmill_plaid_codebook_create(alone, &matrix, &codebook, NULL, &last_error),
                   "type");
}

TEST(structs_of_other_versions_are_understood) {
    struct {
        cmill_options known;
        uint64_t later;
    } newer = {{.struct_size = sizeof newer, .devices = "cpu", .threads = 3}, 0};
    cmill_context *context;
    assert_ok(cmill_context_create(&newer.known, &context, &last_error));

    cmill_device_info older = {.struct_size = offsetof(cmill_device_info, threads), .threads = 77};
    assert_ok(cmill_device_describe(context, 0, &older, &last_error));
    assert_string_equal(older.id, "cpu");
    assert_true(older.threads == 77 && older.struct_size == offsetof(cmill_device_info, threads));
    cmill_context_destroy(context);

    newer.later = 1;
    assert_refused(cmill_context_create(&newer.known, &context, &last_error), "upgrade");
    newer.known.struct_size = 0;
    assert_refused(cmill_context_create(&newer.known, &context, &last_error), "struct_size");
    assert_null(context);
}

TEST(null_is_an_error_and_not_a_crash) {
    assert_refused(cmill_context_create(NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_device_selftest(NULL, 0, &last_error), "NULL");
    assert_refused(cmill_device_describe(alone, 0, NULL, &last_error), "NULL");
    assert_refused(cmill_webcash_prepare(NULL, 64, NULL, &last_error), "NULL");
    assert_refused(cmill_webcash_verify(NULL, 4, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_webcash_scan(NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_ergo_table_build(NULL, 0, 0, NULL, &last_error), "NULL");
    assert_refused(cmill_ergo_scan(alone, NULL, NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_bittensor_scan(alone, NULL, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_integrate_file(alone, NULL, NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_plaid_assign(NULL, NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_int_equal(cmill_plaid_assign_files(alone, NULL, NULL, NULL), CMILL_ERROR_INPUT);
}

TEST(selftest_passes_and_knows_its_devices) {
    assert_ok(cmill_device_selftest(threaded, 0, &last_error));
    assert_refused(cmill_device_selftest(threaded, cmill_device_count(threaded), &last_error),
                   "no device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(assignment_is_the_same_for_any_layout_threads_and_budget),
        cmocka_unit_test(assignment_with_no_finite_centroid_gives_zero),
        cmocka_unit_test(assignment_can_be_cancelled_inside_a_slow_batch),
        cmocka_unit_test(assignment_refuses_to_write_over_its_vectors),
        cmocka_unit_test(assignment_refuses_bad_matrices),
        cmocka_unit_test(structs_of_other_versions_are_understood),
        cmocka_unit_test(null_is_an_error_and_not_a_crash),
        cmocka_unit_test(selftest_passes_and_knows_its_devices),
    };
    alone = make_context(1, 0);
    threaded = make_context(5, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(alone);
    cmill_context_destroy(threaded);
    return failures;
}
