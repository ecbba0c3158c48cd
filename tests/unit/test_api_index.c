/* The steps of an index, and building and searching one from memory. */
#include "plaid_data.h"

#include "format/npy_rows.h"
#include "index/build/build_context.h"
#include "index/build/draws.h"
#include "index/build/thinned_rows.h"
#include "os/folder_listing.h"
#include "os/name_calls.h"
#include "os/new_file.h"
#include "os/output_file.h"
#include "os/output_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static cmill_context *alone, *crowd;
static char parent[] = "index-XXXXXX", folder[PATH_CAPACITY];

enum { ROWS = 6000, WIDTH = 16, CENTROIDS = 20, DOCUMENTS = 300, ROW_SIZE = WIDTH / 2 };

static float x[ROWS][WIDTH];
static int64_t lengths[DOCUMENTS];
static const cmill_matrix matrix = {sizeof matrix, x, ROWS, .columns = WIDTH};
static const cmill_plaid_tokens documents = {sizeof documents, &matrix, .lengths = lengths,
                                             .length_count = DOCUMENTS};
static const cmill_plaid_recipe recipe = {sizeof recipe, CENTROIDS, .seed = 7};

static void make_documents(void) {
    uint64_t seed = test_seed();
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < WIDTH; i++) x[row][i] = 0.5F + next_random_float(&seed);
        const double length = cmill_row_length(x[row], WIDTH);
        for (size_t i = 0; i < WIDTH; i++) x[row][i] = (float)(x[row][i] / length);
    }
    for (size_t i = 0; i < DOCUMENTS; i++) lengths[i] = ROWS / DOCUMENTS;
}

TEST(draws_are_distinct_and_counted_from_any_row) {
    for (uint64_t rows = 1; rows < 40; rows++)
        for (draw_plan plan = {rows, 1, rows}; plan.count <= rows; plan.count++) {
            uint64_t draw = 0;
            for (uint64_t row = 0; row <= rows; row++) {
                assert_int_equal(draws_before(&plan, row), draw);
                draw += draw < plan.count && drawn_row(&plan, draw) == row;
            }
            assert_int_equal(draw, plan.count);
        }
}

TEST(the_default_centroid_count_is_colberts) {
    const uint64_t cases[][2] = {{1, 1},          {71, 71},         {100000, 4096},
                                 {1048575, 8192}, {1048576, 16384}, {600000000, 262144}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(cmill_default_centroids(cases[i][0]), cases[i][1]);
}

static void run_plain_round(double centres[CENTROIDS][WIDTH], size_t rows) {
    double sums[CENTROIDS][WIDTH] = {0}, members[CENTROIDS] = {0};
    for (size_t row = 0; row < rows; row++) {
        size_t nearest = 0;
        double shortest = INFINITY;
        for (size_t code = 0; code < CENTROIDS; code++) {
            double distance = 0;
            for (size_t i = 0; i < WIDTH; i++) distance += pow(x[row][i] - centres[code][i], 2);
            if (distance >= shortest) continue;
            shortest = distance;
            nearest = code;
        }
        members[nearest]++;
        for (size_t i = 0; i < WIDTH; i++) sums[nearest][i] += x[row][i];
    }
    for (size_t code = 0; code < CENTROIDS; code++)
        for (size_t i = 0; i < WIDTH; i++) centres[code][i] = sums[code][i] / members[code];
}

static void scale_to_unit_length(double centres[CENTROIDS][WIDTH]) {
    for (size_t code = 0; code < CENTROIDS; code++) {
        double square = 0;
        for (size_t i = 0; i < WIDTH; i++) square += pow(centres[code][i], 2);
        for (size_t i = 0; i < WIDTH; i++) centres[code][i] /= sqrt(square);
    }
}

static void compare_with_plain_kmeans(size_t rows, bool classic) {
    double centres[CENTROIDS][WIDTH];
    const draw_plan first = {rows, CENTROIDS, branch_seed(recipe.seed, DRAW_FIRST_CENTROIDS)};
    for (size_t code = 0; code < CENTROIDS; code++)
        for (size_t i = 0; i < WIDTH; i++) centres[code][i] = x[drawn_row(&first, code)][i];
    for (int round = 1; round <= 4; round++) {
        run_plain_round(centres, rows);
        if (!classic || round == 4) scale_to_unit_length(centres);
    }

    const cmill_matrix few = {sizeof few, x, rows, .columns = WIDTH};
    cmill_plaid_recipe chosen = recipe;
    chosen.classic = classic;
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    assert_ok(cmill_plaid_kmeans(crowd, &(cmill_plaid_tokens){sizeof documents, .vectors = &few},
                                 &chosen, &centroids, NULL, &last_error));
    assert_true(centroids.count == CENTROIDS && centroids.width == WIDTH);
    for (size_t code = 0; code < CENTROIDS; code++)
        for (size_t i = 0; i < WIDTH; i++)
            assert_true(fabs(centroids.rows[code * WIDTH + i] - centres[code][i]) < 1e-6);
    cmill_free(centroids.rows);
}

TEST(classic_training_is_lloyds_by_euclidean_distance) {
    compare_with_plain_kmeans(400, true);
}

/* There are too few rows to thin, and too few centroids to prune. */
TEST(default_training_keeps_the_centroids_at_unit_length) {
    compare_with_plain_kmeans(300, false);
}

static cmill_status read_row_numbers(const row_source *source, uint64_t first, size_t count,
                                     float *to, void *staging, cmill_error *error) {
    (void)source;
    (void)staging;
    (void)error;
    for (size_t i = 0; i < count; i++) to[i] = (float)(first + i);
    return CMILL_OK;
}

enum { STRETCHES = 11 }; /* of unequal lengths */

/* Writes the numbers of the rows that one share keeps to their places among all the kept rows. */
static uint64_t read_thinned_share(rank_share part, uint64_t wanted, float *numbers) {
    const row_source all = {.rows = ROWS, .columns = 1, .read = read_row_numbers};
    const row_share share = share_of_rows(&all, part);
    thinned_rows thinned;
    cmill_thinned_rows_init(&thinned, &share, wanted, STRETCHES, test_seed());
    const row_share *own = &thinned.own;
    assert_ok(
        cmill_row_source_read(&own->rows, 0, own->rows.rows, numbers + own->first, NULL, NULL));
    for (uint64_t i = own->first; i < own->first + own->rows.rows; i++)
        assert_in_range((uint64_t)numbers[i], part.first, part.first + part.count - 1);
    return own->rows.rows;
}

TEST(thinned_rows_nest_and_do_not_depend_on_the_shares) {
    static float whole[ROWS], shared[ROWS];
    static uint64_t last_kept_for[ROWS];
    uint64_t before = 0;
    for (uint64_t wanted = ROWS; wanted > 0; wanted = wanted * 9 / 10) {
        const uint64_t count = read_thinned_share((rank_share){0, ROWS}, wanted, whole);
        assert_in_range(count, wanted, before ? wanted + 2ULL * STRETCHES : ROWS);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(last_kept_for[(size_t)whole[i]], before);
            last_kept_for[(size_t)whole[i]] = wanted;
        }
        assert_in_range((uint64_t)whole[0], 0, ROWS / STRETCHES);
        assert_in_range((uint64_t)whole[count - 1], ROWS - ROWS / STRETCHES - 1, ROWS - 1);
        before = wanted;
        uint64_t total = 0;
        for (uint64_t first = 0; first < ROWS; first += 75)
            total += read_thinned_share((rank_share){first, 75}, wanted, shared);
        assert_int_equal(total, count);
        assert_memory_equal(shared, whole, count * sizeof *whole);
    }
}

static cmill_plaid_codebook *make_codebook(const float *data, size_t rows, size_t width) {
    cmill_plaid_codebook *codebook;
    assert_ok(cmill_plaid_codebook_create(
        alone, &(cmill_matrix){sizeof matrix, data, rows, .columns = width}, &codebook, NULL,
        &last_error));
    return codebook;
}

/* A value on a cutoff is in the lower bucket, and a bucket's lowest bit comes first. */
TEST(bits_lie_as_in_colbert) {
    static const struct {
        uint32_t nbits;
        uint8_t buckets[8], bytes[2];
    } cases[] = {{1, {1, 0, 1, 1}, {0xb0}},
                 {2, {0, 1, 2, 3}, {0x27}},
                 {4, {1, 12}, {0x83}},
                 {8, {1, 254}, {0x80, 0x7f}}};
    const float centroid[8] = {[7] = 1};
    cmill_plaid_codebook *codebook = make_codebook(centroid, 1, 8);
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        cmill_plaid_buckets buckets = {sizeof buckets, .nbits = cases[c].nbits};
        for (size_t i = 0; i < 255; i++) buckets.cutoffs[i] = buckets.weights[i] = (float)i / 4096;
        float token[8], decoded[8];
        for (size_t i = 0; i < 8; i++)
            token[i] = centroid[i] + buckets.cutoffs[cases[c].buckets[i]];
        const cmill_matrix one = {sizeof one, token, 1, .columns = 8};
        int64_t code;
        uint8_t packed[8] = {0};
        assert_ok(cmill_plaid_encode(codebook, &buckets,
                                     &(cmill_plaid_tokens){sizeof documents, .vectors = &one},
                                     &code, packed, 1, NULL, &last_error));
        assert_memory_equal(packed, cases[c].bytes, 2);
        assert_ok(
            cmill_plaid_decode(codebook, &buckets, &code, packed, 1, decoded, NULL, &last_error));
        for (size_t i = 0; i < 8; i++)
            assert_true(fabs(decoded[i] - token[i] / cmill_row_length(token, 8)) < 1e-7);
        code = 1;
        assert_refused(
            cmill_plaid_decode(codebook, &buckets, &code, packed, 1, decoded, NULL, &last_error),
            "code 0 is 1");
        assert_refused(cmill_plaid_encode(codebook, &buckets,
                                          &(cmill_plaid_tokens){sizeof documents, .vectors = &one},
                                          &code, packed, 0, NULL, &last_error),
                       "there are 1");
        buckets.weights[1] = NAN;
        assert_refused(
            cmill_plaid_decode(codebook, &buckets, NULL, NULL, 0, NULL, NULL, &last_error),
            "weight 1");
        buckets.cutoffs[0] = NAN;
        assert_refused(
            cmill_plaid_encode(codebook, &buckets, &documents, &code, packed, 1, NULL, &last_error),
            "cutoff 0");
    }
    cmill_plaid_codebook_destroy(codebook);
}

static void assert_stored(const char *name, const void *expected, size_t size) {
    char path[PATH_CAPACITY];
    assert_true(cmill_join_path(path, folder, name));
    const int file = open(path, O_RDONLY);
    void *stored = allocate(size + 1);
    assert_int_equal(pread(file, stored, size + 1, 128), size);
    assert_memory_equal(stored, expected, size);
    free(stored);
    close(file);
}

static void build(cmill_context *context, cmill_run *run, cmill_status expected) {
    assert_fails(cmill_plaid_index_build(context, &documents, &recipe, folder, CMILL_PLAID_REPLACE,
                                         NULL, run, &last_error),
                 expected, NULL);
}

TEST(the_steps_give_the_bytes_of_a_build) {
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    static int64_t codes[ROWS];
    static uint8_t packed[ROWS * ROW_SIZE];
    cmill_plaid_buckets buckets = {.struct_size = sizeof buckets};
    assert_ok(cmill_plaid_kmeans(alone, &documents, &recipe, &centroids, NULL, &last_error));
    cmill_plaid_codebook *codebook = make_codebook(centroids.rows, CENTROIDS, WIDTH);
    assert_ok(cmill_plaid_calibrate(codebook, &documents, &recipe, &buckets, NULL, &last_error));
    assert_ok(
        cmill_plaid_encode(codebook, &buckets, &documents, codes, packed, ROWS, NULL, &last_error));
    assert_refused(cmill_plaid_encode(codebook, &buckets, &documents, codes, (uint8_t *)x[5], ROWS,
                                      NULL, &last_error),
                   "overlaps");
    cmill_plaid_codebook_destroy(codebook);

    cmill_run run = {.struct_size = sizeof run};
    build(crowd, &run, CMILL_OK);
    assert_int_equal(run.done, ROWS);
    assert_stored("centroids.npy", centroids.rows, sizeof(float[CENTROIDS][WIDTH]));
    cmill_free(centroids.rows);
    assert_stored("bucket_cutoffs.npy", buckets.cutoffs, 15 * sizeof(float));
    assert_stored("bucket_weights.npy", buckets.weights, 16 * sizeof(float));
    assert_stored("0.codes.npy", codes, sizeof codes);
    assert_stored("0.residuals.npy", packed, sizeof packed);
}

static void check_subsets(const cmill_plaid_index *index) {
    cmill_plaid_results results = {.struct_size = sizeof results};
    cmill_plaid_search_options options = {.struct_size = sizeof options, .has_subset = true};
    assert_ok(cmill_plaid_index_search(index, &documents, &options, &results, NULL, &last_error));
    assert_true(results.queries == DOCUMENTS && results.hits_per_query == 0);
    cmill_free(results.hits);

    options.subset_count = 1;
    assert_refused(
        cmill_plaid_index_search(index, &documents, &options, &results, NULL, &last_error),
        "subset must not be NULL");

    /* A pointer is enough to make a subset. */
    options.has_subset = false;
    options.subset = (const int64_t[]){7};
    assert_ok(cmill_plaid_index_search(index, &documents, &options, &results, NULL, &last_error));
    assert_true(results.hits_per_query == 1 && results.hits[DOCUMENTS - 1].id == 7);
    cmill_free(results.hits);
}

static cmill_plaid_results search(cmill_context *context, uint32_t flags) {
    cmill_plaid_index *index;
    assert_ok(cmill_plaid_index_open(context, folder, flags, &index, NULL, &last_error));
    cmill_plaid_index_info info = {.struct_size = sizeof info};
    assert_ok(cmill_plaid_index_describe(index, &info, &last_error));
    assert_true(info.documents == DOCUMENTS && info.tokens == ROWS && info.centroids == CENTROIDS &&
                info.width == WIDTH && info.nbits == 4);
    /* An open index outlives its files, or else keeps the mapped ones from being replaced. */
    const bool is_held = flags & CMILL_PLAID_MAP && !CAN_RENAME_OPEN_FOLDERS;
    build(context, NULL, is_held ? CMILL_ERROR_INPUT : CMILL_OK);

    cmill_plaid_results results = {.struct_size = sizeof results};
    const cmill_plaid_search_options options = {sizeof options, .top_k = 3, .candidates = 150};
    cmill_run run = {sizeof run, .progress = cancel_once_started};
    assert_fails(cmill_plaid_index_search(index, &documents, NULL, &results, &run, &last_error),
                 CMILL_CANCELLED, "cancelled");
    assert_null(results.hits);
    assert_ok(cmill_plaid_index_search(index, &documents, &options, &results, NULL, &last_error));
    check_subsets(index);
    cmill_plaid_index_destroy(index);
    assert_true(results.queries == DOCUMENTS && results.hits_per_query == 3);
    return results;
}

TEST(each_document_finds_itself_mapped_or_read) {
    build(alone, NULL, CMILL_OK);
    const cmill_plaid_results read = search(alone, 0), mapped = search(crowd, CMILL_PLAID_MAP);
    for (size_t i = 0; i < DOCUMENTS; i++) assert_int_equal(read.hits[3 * i].id, i);
    assert_memory_equal(read.hits, mapped.hits, sizeof *read.hits * 3 * DOCUMENTS);
    cmill_free(read.hits);
    cmill_free(mapped.hits);
}

/* Sets the file's times back, until the clock has moved on enough for that to show. */
static void restore_times(int file, const input_file *before) {
    const struct timespec time = {(time_t)(before->modified / 1000000000),
                                  (long)(before->modified % 1000000000)};
    file_facts now;
    assert_true(cmill_fs_describe_target(before->path, &now));
    for (const uint64_t start = now.status_changed; now.status_changed == start;) {
        assert_int_equal(futimens(file, (struct timespec[]){time, time}), 0);
        assert_true(cmill_fs_describe_target(before->path, &now));
    }
}

TEST(an_input_that_is_rewritten_under_its_old_times_is_refused) {
    build(alone, NULL, CMILL_OK);
    char path[PATH_CAPACITY];
    assert_true(cmill_join_path(path, folder, "centroids.npy"));
    npy_rows rows;
    assert_ok(cmill_npy_rows_open(&rows, (const char *[]){path}, 1, &last_error));
    const input_file *before = cmill_npy_rows_file(&rows, 0);
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    float row[WIDTH];

    assert_int_equal(chmod(path, S_IRUSR | S_IWUSR), 0);
    restore_times(file, before);
    assert_ok(cmill_npy_rows_read(&rows, 0, 1, row, NULL, &last_error));

    assert_int_equal(pwrite(file, row, sizeof row, (off_t)(before->size - sizeof row)), sizeof row);
    restore_times(file, before);
    assert_fails(cmill_npy_rows_read(&rows, 0, 1, row, NULL, &last_error), CMILL_ERROR_IO,
                 "changed");
    assert_int_equal(cmill_error_cause(&last_error), CMILL_CAUSE_CHANGED);
    close(file);
    cmill_npy_rows_close(&rows);
}

typedef struct {
    const char *path;
    size_t count;
} emptied_folder;

static cmill_status delete_file(void *state, file_handle within, const char *name,
                                cmill_error *error) {
    (void)within;
    (void)error;
    emptied_folder *emptied = state;
    emptied->count++;
    cmill_delete_file(emptied->path, name);
    return CMILL_OK;
}

static size_t empty_folder(const char *path) {
    emptied_folder emptied = {path, 0};
    cmill_folder_visit(path, delete_file, &emptied, NULL);
    return emptied.count;
}

static bool cancel_at_stage(const cmill_progress *progress, void *stages_left) {
    return progress->done > 0 || --*(int *)stages_left > 0;
}

TEST(a_build_cancelled_at_any_stage_leaves_nothing) {
    empty_folder(folder);
    rmdir(folder);
    int stage = 1;
    for (;; stage++) {
        int left = stage;
        cmill_run run = {sizeof run, cancel_at_stage, .user = &left};
        const cmill_status status =
            cmill_plaid_index_build(alone, &documents, &recipe, folder, 0, NULL, &run, &last_error);
        if (status == CMILL_OK) break;
        assert_fails(status, CMILL_CANCELLED, "cancelled");
        assert_int_equal(empty_folder(parent), 0);
    }
    assert_true(stage > 20);
}

typedef struct {
    uint64_t total, done;
} pass_counts;

static bool note_passes(const cmill_progress *progress, void *state) {
    pass_counts *counts = state;
    if (!strstr(progress->stage, "assigning") && strcmp(progress->stage, "encoding") != 0)
        return true;
    assert_int_equal(progress->total, counts->total);
    assert_in_range(progress->done, counts->done, progress->total);
    counts->done = progress->done;
    return true;
}

/* Classic training has 256 rows for each centroid in each round. The default has 16, 16, 32 and 64.
 */
TEST(progress_counts_on_through_the_passes) {
    for (int classic = 0; classic < 2; classic++) {
        cmill_plaid_recipe chosen = recipe;
        chosen.classic = classic;
        const uint64_t before_encoding = (classic ? 4 * 256 : 128) * (uint64_t)CENTROIDS + 4096;
        pass_counts counts = {.total = before_encoding + ROWS};
        assert_ok(cmill_plaid_index_build(
            alone, &documents, &chosen, folder, CMILL_PLAID_REPLACE, NULL,
            &(cmill_run){sizeof(cmill_run), note_passes, .user = &counts}, &last_error));
        assert_true(counts.done >= before_encoding);
    }
}

TEST(a_dry_run_refuses_what_a_build_would_and_makes_nothing) {
    float rows[3][8] = {{1}, {0}, {0, 1}};
    const cmill_matrix three = {sizeof three, rows, 3, .columns = 8};
    const cmill_plaid_tokens few = {sizeof few, &three, .lengths = (int64_t[]){3},
                                    .length_count = 1, .normalize = true};
    char absent[sizeof folder + sizeof "-dry"];
    snprintf(absent, sizeof absent, "%s-dry", folder);
    const uint32_t flags = CMILL_PLAID_DRY_RUN;
    assert_ok(cmill_plaid_index_build(alone, &few, NULL, absent, flags, NULL, NULL, &last_error));
    assert_int_equal(access(absent, F_OK), -1);

    rows[2][5] = NAN;
    assert_int_equal(
        cmill_plaid_index_build(alone, &few, NULL, absent, flags, NULL, NULL, &last_error),
        CMILL_ERROR_INPUT);
    assert_int_equal(cmill_error_cause(&last_error), CMILL_CAUSE_BAD_ROW);
    assert_int_equal(cmill_error_row(&last_error), 2);
}

TEST(misuse_is_an_error) {
    cmill_plaid_tokens tokens = documents;
    cmill_plaid_index *index;
    assert_refused(cmill_plaid_index_build(alone, &tokens, NULL, folder, CMILL_PLAID_MAP, NULL,
                                           NULL, &last_error),
                   "flag");
    assert_refused(
        cmill_plaid_index_open(alone, folder, CMILL_PLAID_REPLACE, &index, NULL, &last_error),
        "flag");
    assert_refused(cmill_plaid_index_build(alone, &tokens, NULL, NULL, 0, NULL, NULL, &last_error),
                   "NULL");
    cmill_plaid_centroids centroids = {.struct_size = sizeof centroids};
    tokens.length_count--;
    assert_refused(cmill_plaid_kmeans(alone, &tokens, NULL, &centroids, NULL, &last_error),
                   "sum to");
    tokens.lengths = NULL;
    assert_refused(
        cmill_plaid_index_build(alone, &tokens, NULL, folder, 0, NULL, NULL, &last_error), "NULL");
    tokens.length_count = 0;
    assert_refused(
        cmill_plaid_index_build(alone, &tokens, NULL, folder, 0, NULL, NULL, &last_error),
        "no lengths");
    tokens.vectors = NULL;
    assert_refused(cmill_plaid_kmeans(alone, &tokens, NULL, &centroids, NULL, &last_error),
                   "matrix or as files");
    assert_refused(cmill_plaid_kmeans(alone, NULL, NULL, &centroids, NULL, &last_error), "NULL");
    assert_refused(cmill_plaid_calibrate(NULL, NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_plaid_encode(NULL, NULL, NULL, NULL, NULL, 0, NULL, &last_error), "NULL");
    assert_refused(cmill_plaid_decode(NULL, NULL, NULL, NULL, 0, NULL, NULL, &last_error), "NULL");
    assert_refused(cmill_plaid_index_search(NULL, NULL, NULL, NULL, NULL, &last_error), "NULL");
    assert_int_equal(cmill_plaid_index_open(alone, parent, 0, &index, NULL, NULL),
                     CMILL_ERROR_INPUT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_are_distinct_and_counted_from_any_row),
        cmocka_unit_test(the_default_centroid_count_is_colberts),
        cmocka_unit_test(classic_training_is_lloyds_by_euclidean_distance),
        cmocka_unit_test(default_training_keeps_the_centroids_at_unit_length),
        cmocka_unit_test(thinned_rows_nest_and_do_not_depend_on_the_shares),
        cmocka_unit_test(bits_lie_as_in_colbert),
        cmocka_unit_test(the_steps_give_the_bytes_of_a_build),
        cmocka_unit_test(each_document_finds_itself_mapped_or_read),
        cmocka_unit_test(an_input_that_is_rewritten_under_its_old_times_is_refused),
        cmocka_unit_test(a_build_cancelled_at_any_stage_leaves_nothing),
        cmocka_unit_test(progress_counts_on_through_the_passes),
        cmocka_unit_test(a_dry_run_refuses_what_a_build_would_and_makes_nothing),
        cmocka_unit_test(misuse_is_an_error),
    };
    if (!mkdtemp(parent) || !cmill_join_path(folder, parent, "index")) return 1;
    make_documents();
    alone = make_context(1, 0);
    crowd = make_context(5, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(alone);
    cmill_context_destroy(crowd);
    empty_folder(folder);
    rmdir(folder);
    rmdir(parent);
    return failures;
}
