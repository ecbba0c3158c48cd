/* A view of a part of a sample, on which a round of k-means can run cheaply.
 *
 * The rows are cut into equal stretches, and a window of adjacent rows is kept from each, so that
 * one read fetches it. Where the windows lie depends only on the seed, and not on how the ranks
 * share the rows. A shorter window lies within a longer one, so a row that one round has seen is
 * also seen by the later, larger ones. */
#ifndef CMILL_INDEX_BUILD_THINNED_ROWS_H
#define CMILL_INDEX_BUILD_THINNED_ROWS_H

#include "assign/row_source.h"
#include "index/build/draws.h"

/* A view points into itself, so the struct must not be copied. */
typedef struct {
    const row_share *all;
    draw_plan stretches;
    uint64_t window; /* the rows kept from each stretch */
    row_share own;   /* the kept rows among this rank's */
} thinned_rows;

/* Makes a view that keeps at least `wanted` rows on all the ranks together, or every row if there
 * are not many more. Neither `wanted` nor `stretches` is 0. `all` must outlive the view, and there
 * is nothing to release. */
void cmill_thinned_rows_init(thinned_rows *self, const row_share *all, uint64_t wanted,
                             uint64_t stretches, uint64_t seed);

#endif
