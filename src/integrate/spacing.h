/* The steps of an uneven x, and what is wrong with them. */
#ifndef CMILL_INTEGRATE_SPACING_H
#define CMILL_INTEGRATE_SPACING_H

#include "integrate/piece.h"

/* A sample's weight under Simpson's rule rests on the x of two samples either side. */
enum { X_HISTORY = 4 };

/* float64 would round these, so tiles hold their bits. */
static inline bool is_wide_integer(cmill_type type) {
    return type == CMILL_I64 || type == CMILL_U64;
}

/* `x` and `steps` point at the first row of a tile, which has its history above it. Fills in the
 * step before each sample, and notes where x is unordered or gives a negative weight. Returns true
 * if it has found each step to be within a factor of two of the one before. */
bool cmill_spacing_take(const integral_plan *plan, const line_piece *tile, const double *x,
                        double *steps, findings *found);

/* Whether strips that reach the tile's last row have left nothing to note. */
bool cmill_spacing_is_clear(const integral_plan *plan, const line_piece *tile, strips_done done,
                            const findings *found);

/* Notes a negative weight among the last samples. The tile has no rows, and its steps are taken. */
void cmill_spacing_check_end(const line_piece *end, const double *steps, findings *found);

#endif
