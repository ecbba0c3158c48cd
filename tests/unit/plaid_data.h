/* Makes vectors and centroids that strain the error bounds of assignment. */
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

/* Returns a dense matrix from a maker. The caller frees it. */
float *make_matrix(element_maker *maker, size_t rows, size_t width, uint64_t *seed);

/* Returns a matrix of float16s of every size, including subnormal ones. Only every ninth row may
 * hold infinities and NaNs. The caller frees it. */
uint16_t *make_halves(size_t rows, size_t width, uint64_t *seed);

/* A tight problem has one row. A screen underestimates its winner's score by nearly the whole of
 * one term of the error bound, so a bound without that term would give a wrong code. */
enum { TIGHT_PROBLEMS = 14, TIGHT_CENTROIDS = 12 };
typedef struct {
    size_t width;
    float *row, *centroids; /* for the caller to free */
} tight_problem;

tight_problem make_tight_problem(size_t which);

/* Returns a tight problem for the tensor screen. Rounding to float16 lowers the score of the
 * winner, centroid 0, as far as it can, and raises that of a rival as much. */
tight_problem make_tight_problem_for_halves(void);

#endif
