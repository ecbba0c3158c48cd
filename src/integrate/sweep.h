/* Integrates lines panel by panel, in the order of their rows. This method handles uneven x,
 * running integrals, and any number of lines side by side. plan.h defines the terms.
 *
 * Each line keeps its sums and its last few samples, which are called its history. That takes under
 * 100 bytes, and lets the line's next samples arrive at any later time. Each piece is cut into
 * tiles that fit in the cache. */
#ifndef CMILL_INTEGRATE_SWEEP_H
#define CMILL_INTEGRATE_SWEEP_H

#include "integrate/piece.h"
#include "os/memory.h"

typedef struct sweep_tile sweep_tile;

/* The lines' state is stored in planes. A plane is an array with one double for each line. */
typedef struct {
    const integral_plan *plan;
    size_t capacity; /* the most lines at a time */
    size_t history;  /* the number of rows kept; row r is in plane r modulo this */
    double *y_planes, *x_planes;
    double *sum_planes; /* three for the fine panel_sums, then three for the coarse ones */
    cmill_type x_type;
    sweep_tile *tile;
} panel_sweep;

/* Sets up a sweep of up to `capacity` lines, taking its buffers from `memory`. */
void cmill_sweep_carve(panel_sweep *sweep, const integral_plan *plan, size_t capacity,
                       carver *memory);

/* Adds the next rows of some lines. */
void cmill_sweep_feed(panel_sweep *sweep, const line_piece *piece, findings *found);

/* Stores the integrals of the lines of `end`, which is a piece with no rows that starts just after
 * the last row. The lines' state does not change, so more rows may follow. */
void cmill_sweep_finish(panel_sweep *sweep, const line_piece *end, line_results results,
                        findings *found);

#endif
