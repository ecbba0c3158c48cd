/* Computes the steps of an uneven x, and checks them. It notes where x is not finite, where it
 * repeats or turns back, and where it is so uneven that Simpson's rule gives a sample a negative
 * weight. */
#ifndef CMILL_INTEGRATE_SPACING_H
#define CMILL_INTEGRATE_SPACING_H

#include "integrate/piece.h"

/* The rows of x that each line keeps. A sample's weight under Simpson's rule depends on the x of
 * the two samples on either side of it. */
enum { X_HISTORY = 4 };

/* Returns whether float64 would round values of this type. A tile holds the raw bits of such an x,
 * so that its steps can be computed exactly. */
static inline bool is_wide_integer(cmill_type type) {
    return type == CMILL_I64 || type == CMILL_U64;
}

/* Computes the step before each sample of a tile, and notes where x is out of order or gives a
 * negative weight. `x` and `steps` point at the tile's first row, which its history precedes.
 * Returns true only if each step was found to be within a factor of two of the one before. */
bool cmill_spacing_compute_steps(const integral_plan *plan, const line_piece *tile, const double *x,
                                 double *steps, findings *found);

/* Returns whether the checks that sum_strips made show that the tile has nothing to note. The
 * strips must reach the tile's last row. */
bool cmill_spacing_is_clear(const integral_plan *plan, const line_piece *tile, strips_done done,
                            const findings *found);

/* Notes a negative weight among the last samples of the lines. `end` has no rows, and the steps of
 * its history must already be in `steps`. */
void cmill_spacing_check_end(const line_piece *end, const double *steps, findings *found);

#endif
