/* The element makers and the tight problems that the tests of assignment share. */
#include "plaid_data.h"

#include <float.h>

#define MAKER(name)                                                                                \
    float name(__attribute__((unused)) size_t row, __attribute__((unused)) size_t column,          \
               uint64_t *seed)

/* Returns element `column` of a fixed random vector, of which there is one for each `which`. */
static float anchor(size_t which, size_t column) {
    uint64_t seed = which << 32 | column;
    return next_random_float(&seed);
}

MAKER(uniform) {
    return next_random_float(seed);
}

MAKER(bunched) {
    return anchor(0, column) + 0.3F * next_random_float(seed);
}

MAKER(near_duplicates) {
    return anchor(row % 3, column) + 1e-4F * next_random_float(seed);
}

MAKER(last_bit_apart) {
    return nextafterf(anchor(row % 2, column), next_random_float(seed) * 2);
}

MAKER(exact_duplicates) {
    return anchor(row % 5, column) + 0 * next_random_float(seed);
}

/* These give exact ties between distinct centroids, and rows of zeros. */
MAKER(sparse_integers) {
    return random_below(seed, 8) ? 0 : (float)random_below(seed, 3) - 1;
}

/* These give scores that differ only in how the sum of the exact score rounds. */
MAKER(cancelling) {
    return column % 4 == 0 ? 0x1p52F : column % 4 == 2 ? -0x1p52F : 3 * next_random_float(seed);
}

MAKER(ones) {
    return 1 + 0 * next_random_float(seed);
}

MAKER(huge) {
    return FLT_MAX * next_random_float(seed);
}

MAKER(subnormal) {
    return 0x1p-143F * next_random_float(seed);
}

MAKER(scaled_by_row) {
    return ldexpf(next_random_float(seed), (int)(anchor(1, row) * 127));
}

MAKER(scaled_by_element) {
    return ldexpf(next_random_float(seed), (int)random_below(seed, 277) - 149);
}

MAKER(with_outlier) {
    return bunched(row, column, seed) * (row == 7 ? -1e30F : 1);
}

/* These elements lie half a quantisation step from the nearest byte, in directions that follow a
 * few patterns of signs. The rounding errors then add up to their bound instead of cancelling. */
MAKER(worst_rounding) {
    const float sign = row % 2 ? 1 : -1;
    const float lean = anchor(row / 2 % 3, column) > 0 ? 0.499F : -0.499F;
    return sign * (column == 0 ? 127
                               : floorf(anchor(row / 6 % 2, column) * 4) +
                                     (float)random_below(seed, 2) + lean);
}

MAKER(signs) {
    return column == 0 ? 0 * next_random_float(seed) : anchor(row % 3, column) > 0 ? 1 : -1;
}

MAKER(some_nonfinite) {
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    return row % 4 == 0 && column == row % 3 ? specials[random_below(seed, 3)]
                                             : next_random_float(seed);
}

float *make_matrix(element_maker *maker, size_t rows, size_t width, uint64_t *seed) {
    float *values = allocate(rows * width * sizeof *values);
    for (size_t i = 0; i < rows * width; i++) values[i] = maker(i / width, i % width, seed);
    return values;
}

uint16_t *make_halves(size_t rows, size_t width, uint64_t *seed) {
    enum { EXPONENT = 0x7c00, HIGHEST_EXPONENT_BIT = 0x4000 };
    uint16_t *halves = allocate(rows * width * sizeof *halves);
    for (size_t i = 0; i < rows * width; i++) {
        const size_t row = i / width;
        halves[i] = (uint16_t)next_random(seed);
        if (row % 9 == 1)
            halves[i] &= (uint16_t)~EXPONENT;
        else if (row % 9 != 8 && (halves[i] & EXPONENT) == EXPONENT)
            halves[i] ^= HIGHEST_EXPONENT_BIT;
    }
    return halves;
}

element_maker *const element_makers[ELEMENT_MAKERS] = {uniform,
                                                       bunched,
                                                       near_duplicates,
                                                       last_bit_apart,
                                                       exact_duplicates,
                                                       sparse_integers,
                                                       cancelling,
                                                       ones,
                                                       huge,
                                                       subnormal,
                                                       scaled_by_row,
                                                       scaled_by_element,
                                                       with_outlier,
                                                       worst_rounding,
                                                       signs,
                                                       some_nonfinite};

/* A vector whose first elements are `head` and `second`, and whose others are all `rest`. */
typedef struct {
    float head, second, rest;
} flat_vector;

static void write_flat(float *to, flat_vector vector, size_t width, float factor) {
    for (size_t i = 0; i < width; i++)
        to[i] = factor * (i == 0 ? vector.head : i == 1 ? vector.second : vector.rest);
}

tight_problem make_tight_problem(size_t which) {
    const float lost = sqrtf(0.99F * 0x1p-24F); /* its square vanishes when it is added to 1 */
    const struct {
        size_t width;
        flat_vector row, winner, rival;
    } cases[TIGHT_PROBLEMS / 2] = {
        /* The row rounds down in every element, on either grid. */
        {64, {63, 0.499F, 0.499F}, {0, 1, 1}, {126.0F / 127, -1, -1}},
        {128, {127, 0.499F, 0.499F}, {0, 1, 1}, {126.0F / 127, -1, -1}},
        /* The winner rounds down in every element, and its rival up, on each grid. */
        {65, {0, 1, 1}, {63, 0.499F, 0.499F}, {63, 0, 0.501F}},
        {65, {0, 1, 1}, {32000, 0.499F, 0.499F}, {32000, 0, 0.501F}},
        {65, {0, 1, 1}, {127, 0.499F, 0.499F}, {127, 0, 0.501F}},
        /* A float32 sum loses every term but the first. */
        {4096, {1, lost, lost}, {1, lost, lost}, {1 + 0.95F * 0x1p-12F, 0, 0}},
        /* A float32 sum of the difference loses enough of them to change its sign. */
        {4096, {1, 1, 1}, {1, 0, 0.9F * 0x1p-24F}, {0, 1 + 3500 * 0x1p-24F, 0}},
    };
    const size_t width = cases[which / 2].width, winner_at = which % 2;
    const tight_problem problem = {width, allocate(width * sizeof(float)),
                                   allocate(TIGHT_CENTROIDS * width * sizeof(float))};
    write_flat(problem.row, cases[which / 2].row, width, 1);
    /* Each centroid is followed by its opposite, so that the centre is zero. After the winner and
     * its rival, tiny pairs fill the tile. */
    for (size_t i = 0; i < TIGHT_CENTROIDS; i++)
        write_flat(problem.centroids + i * width,
                   i / 2 == winner_at ? cases[which / 2].winner : cases[which / 2].rival, width,
                   (i % 2 ? -1.0F : 1.0F) * (i < 4 ? 1 : 1e-3F * (float)(i - i % 2)));
    return problem;
}

tight_problem make_tight_problem_for_halves(void) {
    enum { WIDTH = 64, RIVAL = 6 }; /* the rival is in another quad than the winner */
    const float rounds_down = 1 + 0x1p-11F - 0x1p-22F, rounds_up = 1 + 0x1p-11F + 0x1p-22F;
    const tight_problem problem = {WIDTH, allocate(WIDTH * sizeof(float)),
                                   allocate((size_t)TIGHT_CENTROIDS * WIDTH * sizeof(float))};
    for (size_t i = 0; i < WIDTH; i++) {
        const bool is_first_half = i < WIDTH / 2;
        problem.row[i] = is_first_half ? rounds_down : rounds_up;
        /* Each centroid is followed by its opposite, so that the centre is zero. */
        for (size_t code = 0; code < TIGHT_CENTROIDS; code += 2) {
            float element = 0.01F * (float)code;
            if (code == 0) element = is_first_half ? rounds_down : 0x1p-18F;
            if (code == RIVAL) element = is_first_half ? 0 : rounds_up;
            problem.centroids[code * WIDTH + i] = element;
            problem.centroids[(code + 1) * WIDTH + i] = -element;
        }
    }
    return problem;
}
