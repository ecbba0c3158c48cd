/* Lines whose integrals are under way, fed piece by piece in the order of their rows. */
#ifndef CMILL_INTEGRATE_LINE_SET_H
#define CMILL_INTEGRATE_LINE_SET_H

#include "integrate/sweep.h"

typedef struct block_line block_line;

typedef struct {
    const integral_plan *plan;
    findings found;
    panel_sweep sweep; /* or: */
    block_line *block_lines;
    double *staging;
} line_set;

/* Room for `capacity` lines at a time. The memory need not be zeroed. */
void cmill_line_set_carve(line_set *set, const integral_plan *plan, size_t capacity,
                          carver *memory);

/* The piece has at least one row and one line. */
void cmill_line_set_feed(line_set *set, const line_piece *piece);

/* `end` has no rows, and starts after the last; their count suits the rule. The lines may be fed
 * further. */
void cmill_line_set_finish(line_set *set, const line_piece *end, line_results results);

#endif
