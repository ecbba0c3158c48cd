/* Tests the tensor screen on the CUDA stand-in, whose tensor cores can add in several ways. */
#include "../stand_in/warp.h"
#include "assign/gpu_layout.h"
#include "assign/tensor/layout.h"
#include "stand_in_rig.h"

static test_job assignment(uint64_t vectors, uint32_t centroids, element_maker *make_centroid) {
    return (test_job){assign_job,  .count = vectors,    .rows = centroids,
                      .width = 64, .make_row = uniform, .make_centroid = make_centroid};
}

static uint32_t methods_of(cmill_context *context, test_job job) {
    return assert_job_right(context, &job).methods;
}

TEST(the_screen_is_used_where_the_card_the_tuning_and_the_width_allow) {
    const struct {
        long capability;
        const char *tuning;
        size_t width;
        uint32_t methods;
    } cases[] = {{80, "tensor=1", 48, CMILL_METHOD_TENSOR},
                 {120, "", 336, CMILL_METHOD_TENSOR},
                 {75, "tensor=1", 64, 0},
                 {90, "tensor=0", 64, 0},
                 {90, "tensor=1", 47, 0},
                 {90, "tensor=1", 337, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stand_in.capability = cases[i].capability;
        cmill_context *context = open_stand_in("cuda:0", cases[i].tuning);
        test_job job = assignment(40, 30, uniform);
        job.width = cases[i].width;
        assert_int_equal(methods_of(context, job), cases[i].methods);
        assert_int_equal(warning_count, 0);
        close_stand_in(context);
    }
    stand_in.capability = 0;
}

/* Clusters of near-duplicates that are as wide as the screen's bound, so that some rows are
 * narrowed down and others are redone. */
static float tight_clusters(size_t row, size_t column, uint64_t *seed) {
    uint64_t cluster = row % 7 << 32 | column;
    return next_random_float(&cluster) + 0.05F * next_random_float(seed);
}

TEST(the_codes_are_the_same_however_the_tensor_cores_add) {
    const tight_problem tight = make_tight_problem_for_halves();
    const test_job jobs[] = {
        {assign_job, .count = 1, .rows = TIGHT_CENTROIDS, .width = tight.width, .problem = &tight},
        assignment(100, 300, tight_clusters),
        assignment(40, 2100, bunched)};
    for (long mode = SUMS_TO_NEAREST; mode <= SUMS_AGAINST_FIRST_COLUMN; mode++) {
        stand_in.tensor_sums = mode;
        cmill_context *context = open_stand_in("cuda:0", "tensor=1");
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            assert_int_equal(methods_of(context, jobs[i]), CMILL_METHOD_TENSOR);
        close_stand_in(context);
    }
    stand_in.tensor_sums = 0;
    free(tight.row);
    free(tight.centroids);
}

/* The number of rows decides into how many slices the centroids are cut. */
TEST(any_number_of_rows_can_be_redone) {
    static const uint64_t counts[] = {1, 65, 700};
    cmill_context *context = open_stand_in("cuda:0", "tensor=1,shard=30000");
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_int_equal(methods_of(context, assignment(counts[i], 300, near_duplicates)),
                         CMILL_METHOD_TENSOR);
    close_stand_in(context);
}

TEST(coarse_tensor_cores_lose_the_screen_but_not_the_card) {
    stand_in.tensor_sums = SUMS_TOO_COARSE;
    cmill_context *context = open_stand_in("cuda:0", "tensor=1");
    for (int call = 0; call < 2; call++)
        assert_int_equal(methods_of(context, assignment(40, 30, uniform)), 0);
    assert_false(cmill_device_is_broken(context, 1, NULL));
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "wrong sum of cancelling products"));
    close_stand_in(context);
    stand_in.tensor_sums = 0;
}

/* Changes the winners to those that a card would give if its float64 scores were no more precise
 * than its float32 ones. */
static void keep_the_highest_ceilings(const char *name, void *const *buffers) {
    if (strcmp(name, "assign_winner") != 0) return;
    const struct best_four *fours = buffers[3];
    struct row_winner *winners = buffers[4];
    /* The self-test has more rows than this, so the loop stays within its buffers. */
    for (size_t row = 0; row < 60; row++) {
        winners[row].entry = fours[row].entries[0];
        winners[row].ceiling = fours[row].ceilings[0];
    }
}

TEST(a_card_that_picks_wrong_winners_loses_the_screen) {
    call_after_kernels(keep_the_highest_ceilings);
    cmill_context *context = open_stand_in("cuda:0", "");
    assert_int_equal(methods_of(context, assignment(60, 30, uniform)), 0);
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "wrong code"));
    close_stand_in(context);
    call_after_kernels(NULL);
}

TEST(a_small_budget_gives_the_fused_kernel) {
    const cmill_options options = {.struct_size = sizeof options,
                                   .devices = "cuda:0",
                                   .memory = 2 * MIB,
                                   .tuning = "tensor=1"};
    cmill_context *context;
    assert_ok(cmill_context_create(&options, &context, &last_error));
    assert_int_equal(methods_of(context, assignment(40, 30, uniform)), 0);
    close_stand_in(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_screen_is_used_where_the_card_the_tuning_and_the_width_allow),
        cmocka_unit_test(the_codes_are_the_same_however_the_tensor_cores_add),
        cmocka_unit_test(any_number_of_rows_can_be_redone),
        cmocka_unit_test(coarse_tensor_cores_lose_the_screen_but_not_the_card),
        cmocka_unit_test(a_card_that_picks_wrong_winners_loses_the_screen),
        cmocka_unit_test(a_small_budget_gives_the_fused_kernel),
    };
    hide_runtimes_but("cuda");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
