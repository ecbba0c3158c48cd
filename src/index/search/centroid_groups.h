/* Clusters an index's centroids into groups, so that a query need not be compared with them all. */
#ifndef CMILL_INDEX_SEARCH_CENTROID_GROUPS_H
#define CMILL_INDEX_SEARCH_CENTROID_GROUPS_H

#include "call/call.h"
#include "index/search/rounding.h"

typedef struct {
    size_t count;
    /* Where each group starts among the sorted centroids, and then their number. None is empty. */
    uint32_t *starts;
    uint8_t *means; /* each group's direction, as rows for the kernel's score_rows */
} centroid_groups;

/* Makes up to `max_groups` groups of the `count` centroids whose numbers are in `codes`, and sorts
 * `codes` by group. The result is the same on any CPU and any number of threads. Release the groups
 * even if this fails. */
cmill_status cmill_group_centroids(api_call *call, const search_kernel *kernel,
                                   const search_corpus *corpus, uint32_t *codes, size_t count,
                                   size_t max_groups, centroid_groups *groups);

void cmill_centroid_groups_release(centroid_groups *groups);

#endif
