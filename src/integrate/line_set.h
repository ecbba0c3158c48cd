/* A set of lines whose integrals are in progress on one thread. The caller feeds it pieces in the
 * order of their rows, and it sums them by the method that the plan says. */
#ifndef CMILL_INTEGRATE_LINE_SET_H
#define CMILL_INTEGRATE_LINE_SET_H

#include "integrate/comparison.h"
#include "integrate/intervals.h"
#include "integrate/sweep.h"

typedef struct block_line block_line;

typedef struct {
    const integral_plan *plan;
    findings found;
    panel_sweep sweep;            /* for summing by panels */
    block_line *block_lines;      /* for summing by blocks */
    double *staging;              /* scratch for one block */
    comparison_line *comparisons; /* if the plan compares */

    /* These are for summing by intervals. */
    interval_line *interval_lines;
    const running_sink *sink; /* may be NULL */
    bool repeats_lines; /* the lines are being fed again, now that their baselines are known */
} line_set;

/* Sets up a set of up to `capacity` lines, taking its buffers from `memory`, which need not be
 * zeroed. */
void cmill_line_set_carve(line_set *set, const integral_plan *plan, size_t capacity,
                          carver *memory);

/* Adds the next rows of some lines. The piece must have at least one row and one line. */
void cmill_line_set_feed(line_set *set, const line_piece *piece);

/* Stores the integrals of the lines of `end`, which is a piece with no rows that starts just after
 * the last row. The rule must accept that number of rows. More rows may be fed afterwards. */
void cmill_line_set_finish(line_set *set, const line_piece *end, line_results results);

#endif
