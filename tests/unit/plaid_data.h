/* Vectors and centroids that strain an assignment's error bounds. */
#ifndef CMILL_TESTS_PLAID_DATA_H
#define CMILL_TESTS_PLAID_DATA_H

#include "support.h"

/* Gives element `column` of row `row`. Rows and centroids may come from different makers. */
typedef float element_maker(size_t row, size_t column, uint64_t *seed);

element_maker uniform, bunched, near_duplicates, last_bit_apart, exact_duplicates, sparse_integers,
    cancelling, ones, huge, subnormal, scaled_by_row, scaled_by_element, with_outlier,
    worst_rounding, signs, some_nonfinite;

enum { ELEMENT_MAKERS = 16 };
extern element_maker *const element_makers[ELEMENT_MAKERS];

/* For the caller to free. */
float *make_matrix(element_maker *maker, size_t rows, size_t width, uint64_t *seed);

/* Float16s of every size, subnormal ones too. Only every ninth row may hold infinities and NaNs. */
uint16_t *make_halves(size_t rows, size_t width, uint64_t *seed);

/* One row whose winner a screen underrates by nearly the whole of one term of its bound. */
enum { TIGHT_PROBLEMS = 14, TIGHT_CENTROIDS = 12 };
typedef struct {
    size_t width;
    float *row, *centroids; /* for the caller to free */
} tight_problem;

tight_problem make_tight_problem(size_t which);

/* One row whose winner, centroid 0, loses all that it can when it is rounded to float16, while a
 * rival gains as much. */
tight_problem make_tight_problem_for_halves(void);

#endif
