/* Makes the cells and lists with which a codebook's assignment is pruned. layout.h defines them. */
#ifndef CMILL_ASSIGN_PRUNED_CELLS_H
#define CMILL_ASSIGN_PRUNED_CELLS_H

#include "assign/pruned/layout.h"

enum { MAX_LISTS_PER_CENTROID = 100 };

/* How hard to try. The work for a row and the share of exact codes both grow with either number. */
typedef struct {
    uint32_t lists_per_centroid; /* usually; from 1 to MAX_LISTS_PER_CENTROID */
    uint32_t rounds;             /* of the k-means that places the centres */
} pruning_effort;

/* Owns the memory of a cell_lists. Like the centroids of a build, it does not count against the
 * memory budget. */
typedef struct {
    cell_lists lists;
    cmill_plaid_codebook *centres;
    pages tables, entries;
} pruning;

/* Returns about how many centres and centroids a row meets, in a codebook of this many centroids.
 */
uint64_t cmill_pruned_comparisons(uint64_t centroids, pruning_effort effort);

/* Makes the cells of a codebook, which must outlive them. They depend on nothing but the centroids
 * and the effort. It makes none if there are too few centroids for pruning to pay, or if any is far
 * from unit length. `held` bytes of the budget are in use. Close `self` even if this fails. */
cmill_status cmill_pruning_open(api_call *call, const cmill_plaid_codebook *codebook,
                                pruning_effort effort, uint64_t held, pruning *self);

/* Returns the cells, or NULL if none were made, and assignment is to be exact. */
static inline const cell_lists *cells_of(const pruning *self) {
    return self->lists.live_count > 0 ? &self->lists : NULL;
}

/* Frees everything and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_pruning_close(pruning *self);

#endif
