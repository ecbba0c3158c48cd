/* Tests, on the CUDA stand-in, the steps of an index build that run on a card that has the tensor
 * screen. */
#include "assign/tensor/layout.h"
#include "stand_in_rig.h"

enum { VECTORS = 400, WIDTH = 48, SAMPLE_BYTES = sizeof(float) * VECTORS * WIDTH };

static const test_job training = {kmeans_job, .count = VECTORS, .rows = 6, .width = WIDTH,
                                  .make_row = uniform};
static const test_job encoding = {encode_job,     .count = 60,         .rows = 6,
                                  .width = WIDTH, .make_row = uniform, .make_centroid = uniform,
                                  .nbits = 4};

/* Opens a context whose self-test has already run, so that the test's uploads are not counted. */
static cmill_context *open_tested(const char *devices, const char *tuning) {
    cmill_context *context = open_stand_in(devices, tuning);
    assert_job_right(context, &encoding);
    stand_in.uploaded_bytes = 0;
    return context;
}

static atomic_long summing_launches;

static void count_summing(const char *name, void *const *buffers) {
    (void)buffers;
    if (strcmp(name, "index_sums") == 0) summing_launches++;
}

static long count_summing_launches(cmill_context *context) {
    summing_launches = 0;
    call_after_kernels(count_summing);
    assert_job_right(context, &training);
    call_after_kernels(NULL);
    return summing_launches;
}

TEST(the_sample_is_uploaded_once_and_summed_on_the_card) {
    cmill_context *context = open_tested("cuda:0", "");
    assert_int_equal(count_summing_launches(context), 3);
    assert_in_range(stand_in.uploaded_bytes, SAMPLE_BYTES, SAMPLE_BYTES * 3 / 2);
    close_stand_in(context);
}

TEST(without_the_screen_each_round_uploads_the_sample) {
    cmill_context *context = open_tested("cuda:0", "tensor=0");
    assert_int_equal(count_summing_launches(context), 0);
    assert_true(stand_in.uploaded_bytes >= 3L * SAMPLE_BYTES);
    close_stand_in(context);
}

TEST(a_card_with_no_room_for_the_sample_still_assigns_it) {
    stand_in.taken_mib = 1023;
    cmill_context *context = open_tested("cuda:0", "");
    test_job job = training;
    job.count = 3000; /* over half of the mebibyte that is free */
    job.rows = 12;
    summing_launches = 0;
    call_after_kernels(count_summing);
    assert_int_equal(assert_job_right(context, &job).devices, 1 << 1);
    call_after_kernels(NULL);
    assert_int_equal(summing_launches, 0);
    assert_int_equal(warning_count, 0);
    close_stand_in(context);
    stand_in.taken_mib = 0;
}

/* Each sample would fit by itself in half of the mebibyte that is free. */
TEST(the_sample_and_the_sums_leave_room_for_the_centroids) {
    static const uint32_t counts[] = {950, 2500};
    stand_in.taken_mib = 1023;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        cmill_context *context = open_tested("cuda:0", "");
        test_job job = training;
        job.count = 2600;
        job.rows = counts[i];
        assert_job_right(context, &job);
        close_stand_in(context);
    }
    stand_in.taken_mib = 0;
}

TEST(two_cards_share_the_rounds_of_a_sample_in_several_buffers) {
    cmill_context *context = open_tested("cuda", "launch=90,shard=30000");
    const cmill_run run = assert_job_right(context, &training);
    assert_int_equal(run.devices, 1 << 1 | 1 << 2);
    assert_in_range(stand_in.uploaded_bytes, 2L * SAMPLE_BYTES, 3L * SAMPLE_BYTES);
    close_stand_in(context);
}

static const test_job fast_encoding = {encode_job,          .count = 150,
                                       .rows = 2100,        .width = WIDTH,
                                       .make_row = uniform, .make_centroid = uniform,
                                       .nbits = 4,          .prunes = true};

/* The card finds exact codes and packs their residuals. Rows that are spread evenly often have that
 * centroid outside their cell's list, and the host must redo those. */
TEST(fast_codes_are_those_of_the_cpu) {
    static const char *const tunings[] = {"launch=100", "tensor=0"};
    for (size_t i = 0; i < COUNT_OF(tunings); i++) {
        cmill_context *context = open_tested("cuda:0", tunings[i]);
        test_job job = fast_encoding;
        job.has_half_rows = i == 0;
        assert_int_equal(assert_job_right(context, &job).devices, 1 << 1);
        close_stand_in(context);
    }
}

TEST(the_default_training_runs_on_the_card) {
    cmill_context *context = open_tested("cuda:0", "");
    test_job job = training;
    job.prunes = true;
    job.count = 2300;
    job.rows = 2100; /* enough to be divided into cells */
    assert_int_equal(assert_job_right(context, &job).devices, 1 << 1);
    close_stand_in(context);
}

TEST(float16_rows_reach_the_card_unconverted_in_a_thinned_round) {
    cmill_context *context = open_tested("cuda:0", "");
    test_job job = training;
    job.prunes = job.has_half_rows = true;
    assert_int_equal(assert_job_right(context, &job).devices, 1 << 1);
    /* The three rounds take 96, 192 and 384 of the rows, at two bytes an element. */
    assert_in_range(stand_in.uploaded_bytes, 672L * WIDTH * 2, 672L * WIDTH * 4 - 1);
    close_stand_in(context);
}

/* This spoils two sums, but leaves the total of all of them right. */
static void move_a_unit_between_sums(const char *name, void *const *buffers) {
    if (strcmp(name, "index_sums") != 0) return;
    uint64_t *sums = buffers[2];
    sums[5]++;
    sums[WIDTH + 1 + 5]--;
}

static void miscount_members(const char *name, void *const *buffers) {
    if (strcmp(name, "index_sums") == 0) ((uint64_t *)buffers[2])[WIDTH] += (uint64_t)1 << 63;
}

/* These two errors cancel out in any checksum. */
static void flip_two_highest_bits(const char *name, void *const *buffers) {
    if (strcmp(name, "index_sums") != 0) return;
    uint64_t *sums = buffers[2];
    sums[1] ^= (uint64_t)1 << 63;
    sums[2] ^= (uint64_t)1 << 63;
}

static void flip_a_packed_bit(const char *name, void *const *buffers) {
    if (strcmp(name, "assign_pack") == 0) ((uint8_t *)buffers[4])[3] ^= 1;
}

static void give_the_next_entry(const char *name, void *const *buffers) {
    struct row_winner *winner = strcmp(name, "assign_winner") == 0 ? buffers[4] : NULL;
    if (winner) winner->entry = (winner->entry + 1) % encoding.rows;
}

static void give_a_wild_entry(const char *name, void *const *buffers) {
    if (strcmp(name, "assign_winner") == 0) ((struct row_winner *)buffers[4])[7].entry = 1 << 30;
}

static const struct {
    kernel_hook *spoil;
    const test_job *job;
    const char *words;
} lies[] = {{move_a_unit_between_sums, &training, "wrong sum of vectors"},
            {miscount_members, &training, "wrong sum of vectors"},
            {flip_two_highest_bits, &training, "wrong sum of vectors"},
            {flip_a_packed_bit, &encoding, "wrong packed residual"},
            {give_the_next_entry, &fast_encoding, "wrong code"},
            {give_the_next_entry, &encoding, "wrong code"},
            {give_a_wild_entry, &encoding, "wrong code"}};

TEST(a_named_card_that_lies_fails_the_call) {
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        cmill_context *context = open_tested("cuda:0", "");
        call_after_kernels(lies[i].spoil);
        outcome result = {0};
        assert_fails(run_job(context, lies[i].job, &result), CMILL_ERROR_DEVICE, lies[i].words);
        free(result.bytes);
        close_stand_in(context);
        call_after_kernels(NULL);
    }
}

TEST(a_card_that_packs_wrongly_from_the_start_loses_only_the_screen) {
    call_after_kernels(flip_a_packed_bit);
    cmill_context *context = open_stand_in("cuda:0", "");
    assert_int_equal(assert_job_right(context, &encoding).methods, 0);
    assert_int_equal(warning_count, 1);
    assert_non_null(strstr(last_warning.message, "wrong packed residual"));
    close_stand_in(context);
    call_after_kernels(NULL);
}

TEST(under_auto_the_cpu_takes_over_from_a_card_that_sums_wrongly) {
    cmill_context *context = open_stand_in("auto", "start_ms=0");
    call_after_kernels(move_a_unit_between_sums);
    assert_job_right(context, &training);
    assert_int_equal(warning_count, 2); /* one for each card */
    assert_non_null(strstr(last_warning.message, "wrong sum of vectors"));
    close_stand_in(context);
    call_after_kernels(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_is_uploaded_once_and_summed_on_the_card),
        cmocka_unit_test(without_the_screen_each_round_uploads_the_sample),
        cmocka_unit_test(a_card_with_no_room_for_the_sample_still_assigns_it),
        cmocka_unit_test(the_sample_and_the_sums_leave_room_for_the_centroids),
        cmocka_unit_test(two_cards_share_the_rounds_of_a_sample_in_several_buffers),
        cmocka_unit_test(fast_codes_are_those_of_the_cpu),
        cmocka_unit_test(the_default_training_runs_on_the_card),
        cmocka_unit_test(float16_rows_reach_the_card_unconverted_in_a_thinned_round),
        cmocka_unit_test(a_named_card_that_lies_fails_the_call),
        cmocka_unit_test(a_card_that_packs_wrongly_from_the_start_loses_only_the_screen),
        cmocka_unit_test(under_auto_the_cpu_takes_over_from_a_card_that_sums_wrongly),
    };
    hide_runtimes_but("cuda");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
