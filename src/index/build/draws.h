/* A build's random choices. Each is a function of the seed and of its own number, so it is the same
 * whichever thread or rank makes it. */
#ifndef CMILL_INDEX_BUILD_DRAWS_H
#define CMILL_INDEX_BUILD_DRAWS_H

#include "base/util.h"

/* Each use of random numbers has its own branch of the seed. */
typedef enum {
    DRAW_TRAINING,
    DRAW_CALIBRATION,
    DRAW_FIRST_CENTROIDS,
    DRAW_RESTARTS,
    DRAW_COSINES,
    DRAW_THINNING
} draw_purpose;

/* Derives from `seed` an unrelated seed for each value of `branch`. */
static inline uint64_t branch_seed(uint64_t seed, uint64_t branch) {
    uint64_t state = next_random(&seed) + branch;
    return next_random(&state);
}

/* A stratified sample. The rows are cut into `count` equal stretches and one is drawn from each, so
 * the drawn rows are distinct and ascending. */
typedef struct {
    uint64_t rows, count; /* 1 <= count <= rows */
    uint64_t seed;
} draw_plan;

static inline uint64_t stretch_start(const draw_plan *plan, uint64_t draw) {
    return (uint64_t)(__extension__(unsigned __int128) draw * plan->rows / plan->count);
}

static inline uint64_t stretch_of_row(const draw_plan *plan, uint64_t row) {
    return (uint64_t)((__extension__(unsigned __int128)(row + 1) * plan->count - 1) / plan->rows);
}

/* Returns the row that draw number `draw` chooses. */
static inline uint64_t drawn_row(const draw_plan *plan, uint64_t draw) {
    const uint64_t first = stretch_start(plan, draw);
    uint64_t state = branch_seed(plan->seed, draw);
    return first + random_below(&state, stretch_start(plan, draw + 1) - first);
}

/* Returns how many of the drawn rows lie before `row`, which may be one past the last. */
static inline uint64_t draws_before(const draw_plan *plan, uint64_t row) {
    if (row == plan->rows) return plan->count;
    const uint64_t draw = stretch_of_row(plan, row);
    return drawn_row(plan, draw) < row ? draw + 1 : draw;
}

#endif
