/* Tests integrals and Quin records, through the shared library. */
#include "support.h"

#include <unistd.h>

static cmill_context *alone, *threaded;

/* ---- The same bits by every route ---- */

typedef struct {
    cmill_rule rule;
    uint64_t rows, lines;
    bool has_x, has_running;
} task;

/* A job's samples. y and x hold a row of all the lines at a time. The turned copies hold the same
 * values as float64, transposed and backwards. */
typedef struct {
    task task;
    cmill_integral_job job;
    float *y, *x;
    double *turned_y, *turned_x;
} samples;

typedef struct {
    cmill_integral_buffers buffers;
    cmill_integral integral;
    size_t size;
} outcome;

static samples make_samples(task wanted, uint64_t *seed) {
    const size_t count = wanted.rows * wanted.lines;
    samples made = {wanted,
                    {sizeof made.job, wanted.rule, .dx = wanted.has_x ? 0 : 0.1},
                    allocate(count * sizeof(float)),
                    allocate(count * sizeof(float)),
                    allocate(count * sizeof(double)),
                    allocate(count * sizeof(double))};
    for (size_t i = 0; i < count; i++) {
        const size_t row = i / wanted.lines,
                     turned = count - 1 - (i % wanted.lines * wanted.rows + row);
        made.turned_y[turned] = made.y[i] =
            ldexpf(next_random_float(seed), (int)random_below(seed, 60));
        made.turned_x[turned] = made.x[i] = 3 * (float)row + next_random_float(seed);
    }
    return made;
}

static outcome make_outcome(task wanted) {
    const size_t size =
        (2 + (wanted.has_running ? wanted.rows : 0)) * wanted.lines * sizeof(double);
    double *values = allocate(size + wanted.lines * sizeof(double));
    return (outcome){{sizeof(cmill_integral_buffers), values, values + wanted.lines,
                      .running = wanted.has_running ? values + 2 * wanted.lines : NULL},
                     {.struct_size = sizeof(cmill_integral)},
                     size};
}

static outcome from_memory(cmill_context *context, const samples *given, bool turned) {
    const uint64_t shape[] = {given->task.rows, given->task.lines}, last = shape[0] * shape[1] - 1;
    const int64_t strides[] = {-8, -8 * (int64_t)shape[0]};
    cmill_array y = {sizeof y, given->y, CMILL_F32, 2, shape, NULL};
    if (turned) y = (cmill_array){sizeof y, given->turned_y + last, CMILL_F64, 2, shape, strides};
    cmill_array x = y;
    x.data = turned ? (const void *)(given->turned_x + last) : given->x;
    outcome got = make_outcome(given->task);
    cmill_run run = {.struct_size = sizeof run};
    assert_ok(cmill_integrate(context, &given->job, &y, given->task.has_x ? &x : NULL, &got.buffers,
                              &got.integral, &run, &last_error));
    assert_int_equal(run.done, last + 1);
    assert_int_equal(run.devices, 1);
    return got;
}

static outcome from_pieces(const samples *given, uint64_t *seed) {
    const task wanted = given->task;
    outcome got = make_outcome(wanted);
    cmill_integral_buffers totals = got.buffers;
    totals.running = NULL;
    cmill_integrator *integrator;
    assert_ok(cmill_integrator_create(alone, &given->job, wanted.lines, wanted.has_running,
                                      &integrator, &last_error));
    uint64_t settled = 0;
    for (uint64_t row = 0, shape[2] = {0, wanted.lines}; row < wanted.rows; row += shape[0]) {
        shape[0] =
            min_u64(random_below(seed, next_random(seed) % 2 ? 4 : wanted.rows), wanted.rows - row);
        const cmill_array y = {sizeof y, given->y + row * wanted.lines, CMILL_F32, 2, shape, NULL};
        const cmill_array x = {sizeof x, given->x + row * wanted.lines, CMILL_F32, 2, shape, NULL};
        uint64_t more;
        double *running = wanted.has_running ? got.buffers.running + settled * wanted.lines : NULL;
        assert_ok(cmill_integrator_push(integrator, &y, wanted.has_x ? &x : NULL, running, &more,
                                        &last_error));
        settled += more;
        /* Asking for the result early changes nothing, even if that call fails. */
        cmill_integrator_result(integrator, &totals, &got.integral, NULL);
    }
    assert_ok(cmill_integrator_result(integrator, &totals, &got.integral, &last_error));
    cmill_integrator_destroy(integrator);
    if (wanted.has_running && settled < wanted.rows)
        memcpy(got.buffers.running + settled++ * wanted.lines, totals.values,
               wanted.lines * sizeof(double));
    assert_int_equal(settled, wanted.has_running ? wanted.rows : 0);
    return got;
}

static void expect_same(const outcome *expected, outcome got) {
    assert_memory_equal(got.buffers.values, expected->buffers.values, got.size);
    assert_memory_equal(&got.integral, &expected->integral, sizeof got.integral);
    free(got.buffers.values);
}

static void compare_routes(task wanted, uint64_t *seed) {
    samples given = make_samples(wanted, seed);
    const outcome expected = from_memory(alone, &given, false);
    expect_same(&expected, from_memory(threaded, &given, false));
    expect_same(&expected, from_memory(threaded, &given, true));
    if (wanted.rule != CMILL_RULE_ROMBERG || wanted.lines <= 128)
        expect_same(&expected, from_pieces(&given, seed));
    free(expected.buffers.values);
    free(given.y);
    free(given.x);
    free(given.turned_y);
    free(given.turned_x);
}

TEST(integrals_have_the_same_bits_by_every_route) {
    uint64_t seed = test_seed();
    static const uint64_t shapes[][2] = {{1, 1},     {2, 3},     {3, 200},   {4, 3000},
                                         {257, 129}, {1025, 7},  {1030, 40}, {12289, 2},
                                         {12290, 1}, {12291, 1}, {12292, 3}, {131073, 1}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const uint64_t rows = shapes[i][0], lines = shapes[i][1];
        for (int form = 0; form < 8; form++)
            compare_routes((task){form & 4 ? CMILL_RULE_TRAPEZOID : CMILL_RULE_SIMPSON, rows, lines,
                                  form & 2, form & 1},
                           &seed);
        if (rows > 1 && rows % 3 == 1)
            compare_routes((task){CMILL_RULE_SIMPSON38, rows, lines, false, false}, &seed);
        if (__builtin_popcountll(rows - 1) == 1)
            compare_routes((task){CMILL_RULE_ROMBERG, rows, lines, false, false}, &seed);
    }
}

/* No two of its dimensions can be walked as one. */
TEST(any_axis_of_a_slice_can_be_integrated) {
    static int16_t whole[5][9][7][21];
    uint64_t seed = test_seed();
    random_bytes(whole, sizeof whole, &seed);
    const uint64_t shape[] = {4, 8, 6, 20};
    const int64_t strides[] = {sizeof whole[0], sizeof whole[0][0], sizeof whole[0][0][0], 2};
    const cmill_array y = {sizeof y, whole, CMILL_I16, 4, shape, strides};
    for (int32_t axis = 0; axis < 4; axis++) {
        double values[960], expected[960] = {0};
        for (size_t i = 0; i < 3840; i++) {
            const size_t at[] = {i / 960, i / 120 % 8, i / 20 % 6, i % 20};
            size_t line = 0;
            for (int32_t k = 0; k < 4; k++) line = k == axis ? line : line * shape[k] + at[k];
            const bool is_end = at[axis] == 0 || at[axis] + 1 == shape[axis];
            expected[line] += whole[at[0]][at[1]][at[2]][at[3]] * (is_end ? 1 : 2);
        }
        const cmill_integral_job job = {sizeof job, CMILL_RULE_TRAPEZOID, axis - 4 * (axis % 2),
                                        .dx = 2};
        cmill_integral integral = {.struct_size = sizeof integral};
        assert_ok(cmill_integrate(
            threaded, &job, &y, NULL,
            &(cmill_integral_buffers){sizeof(cmill_integral_buffers), .values = values}, &integral,
            NULL, &last_error));
        assert_memory_equal(values, expected, 3840 / shape[axis] * sizeof *values);
        assert_true(isnan(integral.value));
    }
}

/* ---- Files ---- */

typedef struct {
    char path[24];
} scratch_file;

static scratch_file save(const void *data, size_t size, off_t offset) {
    scratch_file file = {"samples-XXXXXX"};
    const int descriptor = mkstemp(file.path);
    assert_int_equal(pwrite(descriptor, data, size, offset), size);
    close(descriptor);
    return file;
}

TEST(a_file_has_the_bits_of_its_array) {
    uint64_t seed = test_seed();
    samples given = make_samples((task){CMILL_RULE_SIMPSON, 2000001, 1, false, false}, &seed);
    const outcome expected = from_memory(alone, &given, false);
    const scratch_file file = save(given.y, given.task.rows * sizeof(float), 12);
    for (int map = 0; map < 2; map++) {
        const cmill_integral_files files = {.struct_size = sizeof files,
                                            .y = file.path,
                                            .type = CMILL_F32,
                                            .offset = 12,
                                            .map = map};
        cmill_integral integral = {.struct_size = sizeof integral};
        cmill_integral_results *results;
        assert_ok(cmill_integrate_file(threaded, &given.job, &files, &results, &integral, NULL,
                                       &last_error));
        /* Only a file's result has the ends of x. */
        assert_memory_equal(&integral, &expected.integral, offsetof(cmill_integral, first_x));
        assert_true(integral.first_x == 0 &&
                    integral.last_x == (double)(integral.samples - 1) * 0.1);
        assert_true(results->dimensions == 0 && results->values[0] == integral.value);
        cmill_free(results);
    }
    unlink(file.path);
    free(expected.buffers.values);
    free(given.y);
    free(given.x);
    free(given.turned_y);
    free(given.turned_x);
}

enum { FILE_SIZE = 1600000 };

static bool cut_file(const cmill_progress *progress, void *path) {
    return strcmp(progress->stage, "integrating") != 0 || truncate(path, FILE_SIZE - 10) == 0;
}

/* The cut leaves part of the last page, so a mapping raises no signal and reads zeros. */
TEST(a_file_that_shrinks_is_an_error) {
    static char text[FILE_SIZE];
    for (size_t i = 0; i < FILE_SIZE; i++) text[i] = i % 2 ? '\n' : '7';
    for (int form = 0; form < 8; form++) {
        scratch_file file = save(text, sizeof text, 0);
        const cmill_integral_job job = {sizeof job, CMILL_RULE_TRAPEZOID, .dx = 1};
        const cmill_integral_files files = {.struct_size = sizeof files,
                                            .y = file.path,
                                            .type = form & 4 ? 0 : CMILL_F64,
                                            .running = form & 2 ? "running.npy" : NULL,
                                            .map = form & 1};
        cmill_integral integral = {.struct_size = sizeof integral};
        cmill_run run = {.struct_size = sizeof run, .progress = cut_file, .user = file.path};
        assert_fails(cmill_integrate_file(alone, &job, &files, NULL, &integral, &run, &last_error),
                     CMILL_ERROR_IO, "cut short");
        assert_int_equal(access("running.npy", F_OK), -1);
        unlink(file.path);
    }
}

TEST(a_short_job_takes_several_lines_and_a_struct_without_them) {
    const double y[2][3] = {{0, 1, 4}, {1, 1, 1}}, x[] = {0, 2, 4};
    double values[3];
    cmill_short_job job = {sizeof job,          .count = 3,          .rule = CMILL_RULE_TRAPEZOID,
                           .y_type = CMILL_F64, .x_type = CMILL_F64, .outer = 2,
                           .x_count = 3,        .values = values};
    assert_true(cmill_integrate_short(alone, &job, y, x, NULL) == 4);
    assert_true(values[0] == 6 && values[1] == 4);
    job.outer = CMILL_MAX_SHORT_LINE;
    assert_true(isnan(cmill_integrate_short(alone, &job, y, x, NULL)));
    job.struct_size = offsetof(cmill_short_job, outer);
    assert_true(cmill_integrate_short(alone, &job, y, x, NULL) == 6);
}

/* ---- Failures ---- */

static bool cancel_after_a_moment(const cmill_progress *progress, void *unused) {
    (void)unused;
    return progress->seconds < 0.02;
}

TEST(long_lines_can_be_cancelled) {
    const float one = 1;
    const cmill_integral_job job = {sizeof job, .rule = CMILL_RULE_TRAPEZOID};
    for (uint64_t lines = 1; lines < 3000; lines += 2000) {
        const cmill_array y = {
            sizeof y, &one, CMILL_F32, 2, (uint64_t[]){1ULL << 40, lines}, (int64_t[]){0, 0}};
        cmill_integral integral = {.struct_size = sizeof integral};
        cmill_run run = {.struct_size = sizeof run, .progress = cancel_after_a_moment};
        assert_fails(cmill_integrate(threaded, &job, &y, &y, NULL, &integral, &run, &last_error),
                     CMILL_CANCELLED, "cancelled");
    }
}

TEST(bad_jobs_are_refused) {
    const float data[3] = {0};
    const cmill_array y = {sizeof y, data, CMILL_F32, 1, (uint64_t[]){3}, NULL};
    const cmill_array two = {sizeof y, data, CMILL_F32, 1, (uint64_t[]){2}, NULL};
    const struct {
        cmill_integral_job job;
        const cmill_array *y, *x;
        const char *words;
    } cases[] = {
        {{.dx = 0}, &y, NULL, "dx"},
        {{.dx = 1}, &y, &y, "both"},
        {{.dx = 0}, &y, &two, "(2)"},
        {{.dx = 1}, NULL, NULL, "NULL"},
        {{.dx = 1}, &(cmill_array){sizeof y, data, -1, 1, y.shape, NULL}, NULL, "type"},
        {{.dx = 1}, &(cmill_array){sizeof y, NULL, CMILL_F32, 1, y.shape, NULL}, NULL, "NULL"},
        {{.dx = 1}, &(cmill_array){sizeof y, data, CMILL_F32, 0, y.shape, NULL}, NULL, "shape"},
        {{.dx = 1},
         &(cmill_array){sizeof y, data, CMILL_F32, 2, (uint64_t[]){1ULL << 32, 1ULL << 32}, NULL},
         NULL,
         "2^60"},
        {{.dx = 1, .axis = -2}, &y, NULL, "axis -2"},
        {{.dx = 1, .rule = 99}, &y, NULL, "rule 99"},
        {{.dx = 1, .rule = CMILL_RULE_SIMPSON38}, &y, NULL, "3k + 1"},
        {{.rule = CMILL_RULE_ROMBERG}, &y, &y, "evenly"},
    };
    cmill_integral integral = {.struct_size = sizeof integral};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cmill_integral_job job = cases[i].job;
        job.struct_size = sizeof job;
        assert_refused(cmill_integrate(alone, &job, cases[i].y, cases[i].x, NULL, &integral, NULL,
                                       &last_error),
                       cases[i].words);
    }

    cmill_integrator *integrator;
    cmill_integral_job job = {sizeof job, CMILL_RULE_ROMBERG, .dx = 1};
    assert_refused(cmill_integrator_create(alone, &job, 129, false, &integrator, &last_error),
                   "128");
    assert_null(integrator);
    job = (cmill_integral_job){.struct_size = sizeof job};
    assert_ok(cmill_integrator_create(alone, &job, 1, false, &integrator, &last_error));
    assert_refused(cmill_integrator_result(integrator, NULL, &integral, &last_error), "no samples");
    assert_refused(cmill_integrator_push(integrator, &y, NULL, NULL, NULL, &last_error), "x must");
    assert_refused(cmill_integrator_push(integrator, &y, &y, NULL, NULL, &last_error), "sample 1 ");
    cmill_integrator_destroy(integrator);
}

TEST(gaps_and_limits_give_one_value_whether_pushed_or_whole) {
    const double y[] = {1, 2, NAN, 4, 5, 6}, from = 0.5, to = 4.5;
    const cmill_integral_job job = {sizeof job,      CMILL_RULE_TRAPEZOID,
                                    .dx = 1,         .missing = CMILL_MISSING_OMIT,
                                    .from_x = &from, .to_x = &to};
    cmill_array part = {sizeof part, y, CMILL_F64, 1, (uint64_t[]){COUNT_OF(y)}, NULL};
    cmill_integral whole = {.struct_size = sizeof whole}, pushed = whole;
    assert_ok(cmill_integrate(alone, &job, &part, NULL, NULL, &whole, NULL, &last_error));
    assert_true(whole.value == 0.875 + 4.5 + 2.625 && whole.omitted == 2);

    cmill_integrator *integrator;
    assert_refused(cmill_integrator_create(alone, &job, 1, true, &integrator, &last_error), "gaps");
    assert_ok(cmill_integrator_create(alone, &job, 1, false, &integrator, &last_error));
    part.shape = (uint64_t[]){1};
    for (size_t i = 0; i < COUNT_OF(y); i++) {
        part.data = &y[i];
        assert_ok(cmill_integrator_push(integrator, &part, NULL, NULL, NULL, &last_error));
    }
    assert_ok(cmill_integrator_result(integrator, NULL, &pushed, &last_error));
    assert_true(pushed.value == whole.value && pushed.omitted == whole.omitted);
    cmill_integrator_destroy(integrator);
}

/* ---- Quin ---- */

/* FNV-1a's published values are 0xcbf29ce484222325, 0xaf63dc4c8601ec8c and 0x85944171f73967e8. */
TEST(q_hash_is_fnv_1a_without_its_top_bits) {
    assert_int_equal(cmill_quin_hash(NULL, 0), 0x0bf29ce484222325);
    assert_int_equal(cmill_quin_hash("a", 1), 0x0f63dc4c8601ec8c);
    assert_int_equal(cmill_quin_hash("foobar", 6), 0x05944171f73967e8);
}

TEST(a_quin_record_gives_back_its_job_and_result) {
    const cmill_quin_job job = {sizeof job, UINT64_MAX, 4096, -0.001F, CMILL_QUIN_TRAPEZOID};
    cmill_quin_job back = {.struct_size = sizeof back};
    cmill_quin record;
    assert_ok(cmill_quin_pack_job(&job, &record, &last_error));
    const uint64_t parity_of_job = record.parity;
    cmill_quin_pack_result(&record, 42.5);
    assert_int_equal(record.metadata, 0x4045400000000000);
    assert_true(cmill_quin_extract_result(&record) == 42.5);
    assert_int_equal(cmill_quin_check_parity(&record), CMILL_QUIN_PARITY_FIVE);
    record.parity = parity_of_job;
    assert_int_equal(cmill_quin_check_parity(&record), CMILL_QUIN_PARITY_FOUR);
    assert_ok(cmill_quin_extract_job(&record, &back, &last_error));
    assert_memory_equal(&back, &job, sizeof job);
    record.object ^= 4;
    assert_refused(cmill_quin_extract_job(&record, &back, &last_error), "parity");
    back.opcode = 0x100;
    assert_refused(cmill_quin_pack_job(&back, &record, &last_error), "opcode");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integrals_have_the_same_bits_by_every_route),
        cmocka_unit_test(any_axis_of_a_slice_can_be_integrated),
        cmocka_unit_test(a_file_has_the_bits_of_its_array),
        cmocka_unit_test(a_file_that_shrinks_is_an_error),
        cmocka_unit_test(a_short_job_takes_several_lines_and_a_struct_without_them),
        cmocka_unit_test(long_lines_can_be_cancelled),
        cmocka_unit_test(bad_jobs_are_refused),
        cmocka_unit_test(gaps_and_limits_give_one_value_whether_pushed_or_whole),
        cmocka_unit_test(q_hash_is_fnv_1a_without_its_top_bits),
        cmocka_unit_test(a_quin_record_gives_back_its_job_and_result),
    };
    alone = make_context(1, 0);
    threaded = make_context(5, 0);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cmill_context_destroy(alone);
    cmill_context_destroy(threaded);
    return failures;
}
