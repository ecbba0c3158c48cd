/* Random choices that are a function of the seed alone, whichever thread makes them. */
#ifndef CMILL_INDEX_BUILD_DRAWS_H
#define CMILL_INDEX_BUILD_DRAWS_H

#include "base/util.h"

typedef enum {
    DRAW_TRAINING,
    DRAW_CALIBRATION,
    DRAW_FIRST_CENTROIDS,
    DRAW_RESTARTS,
    DRAW_COSINES
} draw_purpose;

/* An unrelated seed for each `branch`. */
static inline uint64_t branch_seed(uint64_t seed, uint64_t branch) {
    uint64_t state = next_random(&seed) + branch;
    return next_random(&state);
}

/* One row from each of `count` equal stretches of `rows`, so they are distinct and ascending. */
typedef struct {
    uint64_t rows, count; /* 1 <= count <= rows */
    uint64_t seed;
} draw_plan;

static inline uint64_t stretch_start(const draw_plan *plan, uint64_t draw) {
    return (uint64_t)(__extension__(unsigned __int128) draw * plan->rows / plan->count);
}

static inline uint64_t drawn_row(const draw_plan *plan, uint64_t draw) {
    const uint64_t first = stretch_start(plan, draw);
    uint64_t state = branch_seed(plan->seed, draw);
    return first + random_below(&state, stretch_start(plan, draw + 1) - first);
}

/* How many draws lie before `row`, which may be one past the last. */
static inline uint64_t draws_before(const draw_plan *plan, uint64_t row) {
    if (row == plan->rows) return plan->count;
    const uint64_t draw =
        (uint64_t)((__extension__(unsigned __int128)(row + 1) * plan->count - 1) / plan->rows);
    return draw + (drawn_row(plan, draw) < row);
}

#endif
