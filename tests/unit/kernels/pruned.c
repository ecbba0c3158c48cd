/* Compares the pruned codes of the CPU's kernel with their definition, and checks that every build
 * makes the same cells. */
#include "checks.h"

#include "../plaid_data.h"
#include "assign/codebook.h"
#include "assign/pruned/cells.h"
#include "assign/reference.h"

/* There are just enough centroids for pruning. */
enum { CENTROIDS = 2100, ROWS = 200 };

typedef struct {
    cmill_plaid_codebook *codebook;
    pruning pruned;
} pruned_problem;

/* A row that cannot be scaled becomes the first axis. */
static float *at_unit_length(float *rows, size_t count, size_t width) {
    for (float *row = rows; row < rows + count * width; row += width) {
        const double length = sqrt(cmill_assign_score(row, row, width));
        const bool has_direction = length > 0 && isfinite(length);
        for (size_t i = 0; i < width; i++) row[i] = has_direction ? (float)(row[i] / length) : 0;
        if (!has_direction) row[0] = 1;
    }
    return rows;
}

static pruned_problem open_problem(cmill_context *context, const float *centroids, size_t width,
                                   uint32_t lists_per_centroid) {
    pruned_problem self;
    api_call call;
    assert_ok(cmill_call_begin(&call, context, NULL, &last_error));
    assert_ok(cmill_codebook_borrow(&call, centroids, CENTROIDS, width, false, &self.codebook));
    const pruning_effort effort = {lists_per_centroid, .rounds = 1};
    assert_ok(cmill_pruning_open(&call, self.codebook, effort, 0, &self.pruned));
    assert_ok(cmill_call_end(&call, CMILL_OK));
    return self;
}

static void close_problem(pruned_problem *self) {
    cmill_pruning_close(&self->pruned);
    cmill_plaid_codebook_destroy(self->codebook);
}

static uint32_t best_of(const cmill_plaid_codebook *codebook, const uint32_t *codes, size_t count,
                        const float *row) {
    uint32_t winner = 0;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double score =
            cmill_assign_score(row, centroid_of(codebook, codes[i]), codebook->width);
        if (score <= best) continue;
        best = score;
        winner = codes[i];
    }
    return winner;
}

static int64_t pruned_reference(const cell_lists *cells, const float *row) {
    const size_t cell = best_of(cells->centres.codebook, cells->live_cells, cells->live_count, row);
    const uint64_t *starts = cells->list_starts + cell;
    return best_of(cells->centroids.codebook, cells->lists + starts[0], starts[1] - starts[0], row);
}

/* The kernel runs twice: from nothing, and from the exact codes, as after a GPU. */
static void compare_codes(const cell_lists *cells, const float *rows) {
    const cmill_plaid_codebook *codebook = cells->centroids.codebook;
    const pruning_kernel *kernel = &codebook->kernel->pruning;
    const size_t width = codebook->width;
    int64_t expected[ROWS], codes[ROWS];
    pruned_batch batch = {.cells = cells,
                          .rows = rows,
                          .count = ROWS,
                          .codes = codes,
                          .scratch = allocate(kernel->scratch_size(width, ROWS))};
    for (size_t row = 0; row < ROWS; row++)
        expected[row] = pruned_reference(cells, rows + row * width);
    assert_ok(kernel->find_codes(&batch));
    assert_memory_equal(codes, expected, sizeof codes);

    for (size_t row = 0; row < ROWS; row++)
        codes[row] = best_of(codebook, codebook->codes, codebook->entry_count, rows + row * width);
    batch.has_exact_codes = true;
    assert_ok(kernel->find_codes(&batch));
    assert_memory_equal(codes, expected, sizeof codes);
    free(batch.scratch);
}

/* Frees the rows and the centroids. Returns false if too few centroids differ for pruning. */
static bool compare(cmill_context *context, float *rows, float *centroids, size_t width,
                    uint32_t lists_per_centroid) {
    at_unit_length(rows, ROWS, width);
    at_unit_length(centroids, CENTROIDS, width);
    memset(rows, 0, width * sizeof *rows);
    memcpy(rows + width, centroids + 77 * width, 20 * width * sizeof *rows);
    pruned_problem problem = open_problem(context, centroids, width, lists_per_centroid);
    const cell_lists *cells = cells_of(&problem.pruned);
    const bool is_pruned = cells != NULL;
    if (is_pruned) compare_codes(cells, rows);
    close_problem(&problem);
    free(rows);
    free(centroids);
    return is_pruned;
}

/* All of a row's length is in one half of a segment, so a 16-bit sum is as large as it may be
 * for the rows that are copies of centroids. */
static float signs_in_one_half(size_t row, size_t column, uint64_t *seed) {
    if (column >= 128 || column / 2 % 2 != row % 2) return 0;
    return random_below(seed, 2) ? 1 : -1;
}

void check_pruned_codes(cmill_context *context, uint64_t seed) {
    size_t pruned = 0;
    for (size_t i = 0; i < ELEMENT_MAKERS; i++) {
        const size_t width = 3 + random_below(&seed, 30);
        element_maker *make_row = i % 2 ? element_makers[i] : bunched;
        float *rows = make_matrix(make_row, ROWS, width, &seed);
        if (compare(context, rows, make_matrix(element_makers[i], CENTROIDS, width, &seed), width,
                    4))
            pruned++;
    }
    assert_true(pruned >= ELEMENT_MAKERS / 4);
    /* With 100 lists for each centroid, a list takes several pieces. */
    static const struct {
        element_maker *maker;
        size_t width;
        uint32_t lists_per_centroid;
    } cases[] = {{uniform, 64, 100},
                 {uniform, 2, 100},
                 {bunched, 8, 100},
                 {signs_in_one_half, 131, 4},
                 {bunched, 260, 4}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const size_t width = cases[i].width;
        float *rows = make_matrix(cases[i].maker, ROWS, width, &seed);
        float *centroids = make_matrix(cases[i].maker, CENTROIDS, width, &seed);
        assert_true(compare(context, rows, centroids, width, cases[i].lists_per_centroid));
    }
}

void check_pruned_cells(cmill_context *context, uint64_t seed) {
    enum { WIDTH = 21, LISTS = 6 };
    float *centroids =
        at_unit_length(make_matrix(bunched, CENTROIDS, WIDTH, &seed), CENTROIDS, WIDTH);
    cmill_context *portable = make_context(3, 0);
    portable->features = 0;
    pruned_problem ours = open_problem(context, centroids, WIDTH, LISTS);
    pruned_problem theirs = open_problem(portable, centroids, WIDTH, LISTS);
    const cell_lists *a = cells_of(&ours.pruned), *b = cells_of(&theirs.pruned);
    const size_t cells = a->cell_count, entries = a->list_starts[cells];
    assert_memory_equal(a->centres.codebook->centroids, b->centres.codebook->centroids,
                        cells * WIDTH * sizeof(float));
    assert_memory_equal(a->list_starts, b->list_starts, (cells + 1) * sizeof *a->list_starts);
    assert_memory_equal(a->lists, b->lists, entries * sizeof *a->lists);
    assert_in_range(entries, (LISTS - 1) * CENTROIDS, 3 * LISTS * CENTROIDS / 2);
    close_problem(&ours);
    close_problem(&theirs);

    /* The screen's bound does not hold for a centroid that is far from unit length. */
    centroids[5] = 2.5F;
    ours = open_problem(context, centroids, WIDTH, LISTS);
    assert_true(cells_of(&ours.pruned) == NULL);
    close_problem(&ours);
    cmill_context_destroy(portable);
    free(centroids);
}
