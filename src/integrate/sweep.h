/* Integrals by panels: uneven x, running integrals, and any number of lines side by side.
 *
 * A line keeps its last few samples and its sums, under 100 bytes, so that its next samples may
 * come at any time. Pieces are cut into tiles that fit the cache.
 */
#ifndef CMILL_INTEGRATE_SWEEP_H
#define CMILL_INTEGRATE_SWEEP_H

#include "integrate/piece.h"
#include "os/memory.h"

typedef struct sweep_tile sweep_tile;

typedef struct {
    const integral_plan *plan;
    size_t capacity; /* lines */
    size_t history;  /* rows kept; row r is in plane r modulo this */
    double *y_planes, *x_planes;
    double *sum_planes; /* three for the step, and three for twice the step */
    cmill_type x_type;
    sweep_tile *tile;
} panel_sweep;

void cmill_sweep_carve(panel_sweep *sweep, const integral_plan *plan, size_t capacity,
                       carver *memory);

void cmill_sweep_feed(panel_sweep *sweep, const line_piece *piece, findings *found);

/* The piece has no rows, and starts after the last. The lines stay as they are. */
void cmill_sweep_finish(panel_sweep *sweep, const line_piece *end, line_results results,
                        findings *found);

#endif
