/* Sums a line by the trapezoid rule while Simpson's rule sums it too. Where x is very uneven,
 * Simpson's value can be far out, and the two together show by how much. */
#ifndef CMILL_INTEGRATE_COMPARISON_H
#define CMILL_INTEGRATE_COMPARISON_H

#include "integrate/piece.h"

typedef struct {
    double last_x, last_y;
    double trapezoid, magnitude; /* the integrals of y and of |y| */
    uint64_t origin;             /* for read_chunk */
} comparison_line;

/* Adds one line of a piece. The first row resets the sums. */
void cmill_comparison_feed(comparison_line *sums, const line_piece *piece, size_t line);

#endif
