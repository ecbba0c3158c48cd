/* The cascade's first step: finds the best centroids for each token of a block. */
#ifndef CMILL_INDEX_SEARCH_PROBING_H
#define CMILL_INDEX_SEARCH_PROBING_H

#include "index/search/query.h"

/* With more, the kernel's counts of rows could pass 16 bits. */
enum { MAX_PROBES = 1024 };

/* The lists that one block of a query has probed.
 *
 * A token's floor is the score of the best centroid that it did not probe, and its gain from a
 * centroid is how far that scores above the floor. A document's MaxSim with its tokens' centroids
 * is at most the sum of the floors plus, for each query token, the highest gain among its lists. */
typedef struct {
    probed_list *lists; /* with room for max_probed_lists of them */
    size_t count;
    float weight; /* the score that a gain of 1 stands for, up to a factor that all blocks share */
} probed_block;

static inline size_t max_probed_lists(const search_plan *plan, size_t probes) {
    return min_u64(min_u64(plan->longest, BYTE_BLOCK_TOKENS) * probes, plan->tables->row_count);
}

uint64_t cmill_probing_workspace_size(const search_plan *plan, size_t probes);

/* Has each token of the block probe at most `probes` centroids. Of centroids with equal scores, it
 * takes all or none. */
cmill_status cmill_probe_block(const search_query *query, const byte_block *block, size_t probes,
                               probed_block *probed);

#endif
