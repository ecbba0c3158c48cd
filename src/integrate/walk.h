/* Visits all the lines of an N-dimensional array in memory. The lines are grouped into bands. A
 * band is some lines that are neighbours along one dimension, and they are integrated side by
 * side. */
#ifndef CMILL_INTEGRATE_WALK_H
#define CMILL_INTEGRATE_WALK_H

#include "integrate/line_set.h"

typedef struct {
    uint64_t extent;
    int64_t y_stride, x_stride; /* bytes */
    uint64_t step;              /* how much a position, or an index of running integrals, grows */
    uint64_t result_step;       /* how much the index of a line's result grows */
} walk_dimension;

typedef struct {
    const char *y, *x;
    cmill_type y_type, x_type;
    walk_dimension axis, others[CMILL_MAX_DIMENSIONS]; /* no extent may be 0 */
    size_t other_count;
    uint64_t first_position;
    double *running;
    line_results results; /* its step is not used */

    /* cmill_walk_arrange sets these. `across` is the dimension along which bands run, which it
     * removes from `others`. */
    walk_dimension across;
    uint64_t band_lines, band_count;
} array_walk;

/* The most lines in a band. */
enum { MAX_BAND_LINES = 1024 };

/* Merges the dimensions that can be treated as one, and divides the lines into bands. */
void cmill_walk_arrange(array_walk *walk);

/* A callback that is told, after each piece, how many samples it had. Any status but CMILL_OK stops
 * the work. */
typedef struct {
    cmill_status (*advance)(void *state, uint64_t samples);
    void *state;
} walk_reporter;

/* Integrates one band and stores its results. `set` must have room for walk->band_lines lines.
 * `reporter` may be NULL. */
cmill_status cmill_walk_band(const array_walk *walk, line_set *set, uint64_t band,
                             const walk_reporter *reporter);

#endif
