/* Compares each method of the CPU's assignment kernel, alone and together, with the reference. The
 * data are chosen to strain the error bounds. */
#include "checks.h"

#include "../plaid_data.h"
#include "assign/codebook.h"
#include "assign/reference.h"

typedef struct {
    size_t rows, centroids, width;
} problem_shape;

/* How many groups a problem's codebook had, and how many rows each screen left to the next
 * method. */
typedef struct {
    size_t groups;
    size_t left[SCREEN_KINDS]; /* in the first group that has entries */
    size_t left_by_few;
} outcome;

static int64_t winner_of(const cmill_plaid_codebook *codebook, const centroid_group *group,
                         const float *row) {
    int64_t code = 0;
    double best = -INFINITY;
    for (size_t entry = 0; entry < group->entry_count; entry++) {
        const double score =
            cmill_assign_score(row, centroid_of(codebook, group->codes[entry]), codebook->width);
        if (isfinite(score) && score > best) {
            best = score;
            code = group->codes[entry];
        }
    }
    return code;
}

/* Runs one method, and checks the codes of the rows that it assigns. Returns how many rows it left
 * to the next method. The caller sets the codebook, group and rows of `batch`. */
static size_t compare_method(assign_method *method, assign_batch batch, size_t rows,
                             const int64_t *expected) {
    if (!method) return 0;
    const cmill_plaid_codebook *codebook = batch.codebook;
    batch.codes = allocate(rows * sizeof *batch.codes);
    batch.pending = allocate(rows * sizeof *batch.pending);
    batch.pending_count = rows;
    batch.scratch =
        allocate(codebook->kernel->scratch_size(codebook->width, codebook->count, rows));
    for (size_t row = 0; row < rows; row++) batch.pending[row] = (uint32_t)(rows - 1 - row);
    assert_ok(method(&batch));
    const size_t left = batch.pending_count;
    for (size_t i = 0; i < left; i++) batch.codes[batch.pending[i]] = expected[batch.pending[i]];
    assert_memory_equal(batch.codes, expected, rows * sizeof *expected);
    free(batch.codes);
    free(batch.pending);
    free(batch.scratch);
    return left;
}

static void compare_methods(assign_batch batch, size_t rows, outcome *result) {
    const cmill_plaid_codebook *codebook = batch.codebook;
    const assign_kernel *kernel = codebook->kernel;
    int64_t *expected = allocate(rows * sizeof *expected);
    for (size_t row = 0; row < rows; row++)
        expected[row] = winner_of(codebook, batch.group, batch.rows + row * codebook->width);
    for (screen_kind kind = 0; kind < SCREEN_KINDS; kind++)
        result->left[kind] = compare_method(kernel->screens[kind], batch, rows, expected);
    if (codebook->panels)
        result->left_by_few = compare_method(kernel->screen_few, batch, rows, expected);
    assert_int_equal(compare_method(kernel->score_tiles, batch, rows, expected), 0);
    assert_int_equal(compare_method(kernel->score_rows, batch, rows, expected), 0);
    free(expected);
}

static cmill_matrix matrix_of(const float *data, size_t rows, size_t width) {
    return (cmill_matrix){
        .struct_size = sizeof(cmill_matrix), .data = data, .rows = rows, .columns = width};
}

/* Checks each method alone on each group, and then the public call. Frees the codebook, the rows
 * `x` and the centroids `c`. */
static outcome compare_with(cmill_plaid_codebook *codebook, problem_shape shape, float *x,
                            float *c) {
    const cmill_matrix vectors = matrix_of(x, shape.rows, shape.width);
    outcome result = {.groups = codebook->group_count};
    for (size_t i = codebook->group_count; i-- > 0;)
        if (codebook->groups[i].entry_count > 0)
            compare_methods(
                (assign_batch){.codebook = codebook, .group = &codebook->groups[i], .rows = x},
                shape.rows, &result);

    int64_t *codes = allocate(shape.rows * sizeof *codes);
    assert_ok(cmill_plaid_assign(codebook, &vectors, codes, NULL, NULL, &last_error));
    for (size_t row = 0; row < shape.rows; row++)
        assert_int_equal(codes[row], cmill_assign_reference(x + row * shape.width, c,
                                                            shape.centroids, shape.width));
    cmill_plaid_codebook_destroy(codebook);
    free(x);
    free(c);
    free(codes);
    return result;
}

static outcome compare_on(cmill_context *context, problem_shape shape, float *x, float *c) {
    const cmill_matrix centroids = matrix_of(c, shape.centroids, shape.width);
    cmill_plaid_codebook *codebook;
    assert_ok(cmill_plaid_codebook_create(context, &centroids, &codebook, NULL, &last_error));
    return compare_with(codebook, shape, x, c);
}

static outcome compare_with_bias(cmill_context *context, problem_shape shape, float *x, float *c) {
    api_call call;
    cmill_plaid_codebook *codebook;
    assert_ok(cmill_call_begin(&call, context, NULL, &last_error));
    assert_ok(cmill_codebook_borrow(&call, c, shape.centroids, shape.width, true, &codebook));
    return compare_with(codebook, shape, x, c);
}

static outcome compare(cmill_context *context, problem_shape shape, element_maker *make_row,
                       element_maker *make_centroid, uint64_t *seed) {
    float *x = make_matrix(make_row, shape.rows, shape.width, seed);
    return compare_on(context, shape, x,
                      make_matrix(make_centroid, shape.centroids, shape.width, seed));
}

void check_plaid_tight_bounds(cmill_context *context, uint64_t seed) {
    (void)seed;
    for (size_t i = 0; i < TIGHT_PROBLEMS; i++) {
        const tight_problem problem = make_tight_problem(i);
        compare_on(context, (problem_shape){1, TIGHT_CENTROIDS, problem.width}, problem.row,
                   problem.centroids);
    }
}

void check_plaid_shapes(cmill_context *context, uint64_t seed) {
    static const problem_shape shapes[] = {{1, 1, 1},
                                           {64, 12, 4},
                                           {65, 13, 5},
                                           {256, 900, 128},
                                           {9, 130, 1031},
                                           {30, 128, 129},
                                           {3, 14, CMILL_PLAID_MAX_WIDTH}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        compare(context, shapes[i], bunched, bunched, &seed);
    /* Elements of 1 and -1 at the largest width give the largest sums of bytes. */
    compare(context, shapes[COUNT_OF(shapes) - 1], signs, signs, &seed);
    for (size_t width = 1; width <= 70; width++)
        compare(context,
                (problem_shape){1 + random_below(&seed, 140), 1 + random_below(&seed, 60), width},
                uniform, uniform, &seed);
}

void check_plaid_hard_data(cmill_context *context, uint64_t seed) {
    for (size_t i = 0; i < ELEMENT_MAKERS; i++)
        for (size_t j = 0; j < ELEMENT_MAKERS; j++) {
            const problem_shape shape = {35, 24 + 12 * random_below(&seed, 8),
                                         4 + 4 * random_below(&seed, 12)};
            compare(context, shape, element_makers[i], element_makers[j], &seed);
        }
}

/* Treating the last element as a bias must change no code, whatever that element holds. */
void check_plaid_biases(cmill_context *context, uint64_t seed) {
    for (size_t i = 0; i < (size_t)3 * ELEMENT_MAKERS; i++) {
        const problem_shape shape = {35, 24 + random_below(&seed, 140),
                                     2 + random_below(&seed, 48)};
        float *x = make_matrix(element_makers[i / 3], shape.rows, shape.width, &seed);
        element_maker *maker = element_makers[random_below(&seed, ELEMENT_MAKERS)];
        compare_with_bias(context, shape, x,
                          make_matrix(maker, shape.centroids, shape.width, &seed));
    }
    /* If it were quantised with the others, a last element this large would leave the screen no
     * precision. */
    const problem_shape shape = {64, 400, 129};
    float *x = make_matrix(bunched, shape.rows, shape.width, &seed);
    float *c = make_matrix(bunched, shape.centroids, shape.width, &seed);
    for (size_t row = 1; row <= shape.rows; row++) x[row * shape.width - 1] = 100;
    for (size_t row = 1; row <= shape.centroids; row++) c[row * shape.width - 1] *= 0.01F;
    assert_int_equal(compare_with_bias(context, shape, x, c).left[SCREEN_BYTES], 0);
}

/* Each row is a centroid, with all its length in one half of one segment. So its product with
 * itself is as large as a 16-bit sum may be, and rounding pushes every element further out. */
void check_plaid_full_halves(cmill_context *context, uint64_t seed) {
    enum { COUNT = 48, WIDTH = 2 * 128 };
    for (size_t filled = 40; filled <= 64; filled++) {
        float *c = allocate((size_t)COUNT * WIDTH * sizeof *c);
        float *x = allocate((size_t)COUNT * WIDTH * sizeof *x);
        for (size_t i = 0; i < (size_t)COUNT * WIDTH; i++) {
            const size_t row = i / WIDTH, column = i % WIDTH;
            const size_t half = column / 128 * 2 + column / 2 % 2,
                         place = column % 128 / 4 * 2 + column % 2;
            const float sign = random_below(&seed, 2) ? 1 : -1;
            /* Each odd row is the opposite of the one before, so that the centre is zero. */
            if (row % 2)
                c[i] = -c[i - WIDTH];
            else
                c[i] = half == row / 2 % 4 && place < filled ? sign : 0;
            x[i] = c[i];
        }
        compare_on(context, (problem_shape){COUNT, COUNT, WIDTH}, x, c);
    }
}

/* Checks a problem whose rows are multiplied by `faint` in all but their first element, which is
 * zero in every centroid. The scores are then tiny beside the rows' lengths. */
static outcome compare_faint(cmill_context *context, problem_shape shape, float faint,
                             uint64_t *seed) {
    float *x = make_matrix(uniform, shape.rows, shape.width, seed);
    float *c = make_matrix(uniform, shape.centroids, shape.width, seed);
    for (size_t i = 0; i < shape.rows * shape.width; i++) x[i] *= i % shape.width ? faint : 1;
    for (size_t i = 0; i < shape.centroids; i++) c[i * shape.width] = 0;
    return compare_on(context, shape, x, c);
}

/* Each screen must assign the rows that it is precise enough for, and leave the others. There are
 * enough centroids here to fill the log of candidates several times. */
void check_plaid_handover(cmill_context *context, uint64_t seed) {
    const problem_shape shape = {80, 5000, 32};
    element_maker *const easy[][2] = {{bunched, bunched},         {huge, subnormal},
                                      {bunched, with_outlier},    {uniform, exact_duplicates},
                                      {uniform, near_duplicates}, {uniform, last_bit_apart}};
    for (size_t i = 0; i < COUNT_OF(easy); i++) {
        const outcome result = compare(context, shape, easy[i][0], easy[i][1], &seed);
        for (screen_kind kind = 0; kind < SCREEN_KINDS; kind++)
            assert_int_equal(result.left[kind], 0);
    }
    const problem_shape few = {80, 70, 32};
    assert_int_equal(compare(context, few, bunched, bunched, &seed).left_by_few, 0);
    assert_int_equal(compare(context, few, subnormal, bunched, &seed).left_by_few, few.rows);
    assert_int_equal(compare(context, few, huge, bunched, &seed).left_by_few, few.rows);

    const assign_kernel *kernel = pick_kernel(cmill_assign_builds, context->features);
    const float too_faint_for[SCREEN_KINDS] = {2e-3F, 2e-5F, 1e-8F};
    for (screen_kind beaten = 0; beaten < SCREEN_KINDS; beaten++) {
        const outcome result = compare_faint(context, shape, too_faint_for[beaten], &seed);
        for (screen_kind kind = 0; kind < SCREEN_KINDS; kind++)
            assert_int_equal(result.left[kind],
                             kernel->screens[kind] && kind <= beaten ? shape.rows : 0);
    }
}

/* Makes centroids of which every third is in no cluster. The others lie in `clusters` clusters of
 * the given spread. */
static float *make_clusters(problem_shape shape, size_t clusters, float spread, uint64_t *seed) {
    float *anchors = make_matrix(uniform, clusters, shape.width, seed);
    float *c = make_matrix(uniform, shape.centroids, shape.width, seed);
    for (size_t row = 0; row < shape.centroids; row++) {
        const float *anchor = anchors + random_below(seed, clusters) * shape.width;
        if (row % 3 == 0) continue;
        for (size_t i = 0; i < shape.width; i++)
            c[row * shape.width + i] = anchor[i] + spread * c[row * shape.width + i];
    }
    free(anchors);
    return c;
}

/* Two clusters mirror each other, and so do the halves of each row. Only a last, tiny element tells
 * their scores apart, and rounding in float32 is far larger. */
static void compare_mirrored_clusters(cmill_context *context, uint64_t *seed) {
    enum { MIRRORED = 64, WIDTH = MIRRORED + 1 };
    const problem_shape shape = {40, 60, WIDTH};
    float *x = make_matrix(uniform, shape.rows, WIDTH, seed);
    float *c = make_matrix(uniform, shape.centroids, WIDTH, seed);
    for (float *row = x; row < x + shape.rows * WIDTH; row += WIDTH)
        for (size_t i = 0; i < MIRRORED / 2; i++) row[i] = row[MIRRORED - 1 - i];
    for (size_t code = 0; code < shape.centroids; code++) {
        for (size_t i = 0; i < MIRRORED; i++)
            c[code * WIDTH + i] = c[code % 2 ? MIRRORED - 1 - i : i];
        c[code * WIDTH + MIRRORED] *= 1e-10F;
    }
    assert_int_equal(compare_on(context, shape, x, c).groups, 3);
}

/* A row of any kind must be compared with every cluster that can hold its winner, even on a tie. */
void check_plaid_clusters(cmill_context *context, uint64_t seed) {
    const problem_shape shape = {70, 400, 6};
    for (size_t i = 0; i < ELEMENT_MAKERS; i++) {
        float *x = make_matrix(element_makers[i], shape.rows, shape.width, &seed);
        float *c = make_clusters(shape, 4, i % 2 ? 5e-3F : 1e-6F, &seed);
        /* Rows along the first axis tie across groups. */
        for (size_t row = 0; row < shape.centroids; row++) c[row * shape.width] = 1;
        assert_in_range(compare_on(context, shape, x, c).groups, 4, 5);
    }
    /* The clusters overlap along the first axis, so an anchor's score says little about which
     * wins. */
    for (size_t trial = 0; trial < 20; trial++) {
        const problem_shape flat = {8, 200, 2};
        float *x = make_matrix(uniform, flat.rows, 2, &seed),
              *c = make_clusters(flat, 4, 1e-4F, &seed);
        for (size_t row = 0; row < flat.rows; row++) x[2 * row + 1] = 0;
        for (size_t row = 0; row < flat.centroids; row++)
            c[2 * row] = 1e-3F * next_random_float(&seed);
        assert_true(compare_on(context, flat, x, c).groups > 1);
    }
    compare_mirrored_clusters(context, &seed);
    /* Centroids along a line are close to their neighbours, but are not clusters. */
    const problem_shape crowded = {40, 3000, 1};
    float *x = make_matrix(uniform, crowded.rows, crowded.width, &seed);
    assert_true(
        compare_on(context, crowded, x, make_matrix(uniform, crowded.centroids, 1, &seed)).groups <
        8);
}
