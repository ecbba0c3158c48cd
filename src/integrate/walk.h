/* A walk through the lines of an array in memory, a band of neighbouring lines at a time. */
#ifndef CMILL_INTEGRATE_WALK_H
#define CMILL_INTEGRATE_WALK_H

#include "integrate/line_set.h"

typedef struct {
    uint64_t extent;
    int64_t y_stride, x_stride; /* bytes */
    uint64_t step;              /* of positions, and of running integrals */
    uint64_t result_step;
} walk_dimension;

typedef struct {
    const char *y, *x;
    cmill_type y_type, x_type;
    walk_dimension axis, others[CMILL_MAX_DIMENSIONS]; /* none is empty */
    size_t other_count;
    uint64_t first_position;
    double *running;
    line_results results; /* its step is not used */

    /* Set by cmill_walk_arrange, which takes `across` out of the others. */
    walk_dimension across;
    uint64_t band_lines, band_count;
} array_walk;

/* No band is wider. */
enum { MAX_BAND_LINES = 1024 };

void cmill_walk_arrange(array_walk *walk);

/* Told of the samples done now and then. Anything but CMILL_OK ends the work. */
typedef struct {
    cmill_status (*advance)(void *state, uint64_t samples);
    void *state;
} walk_watcher;

/* Integrates one band. The set has room for it. `watcher` may be NULL. */
cmill_status cmill_walk_band(const array_walk *walk, line_set *set, uint64_t band,
                             const walk_watcher *watcher);

#endif
