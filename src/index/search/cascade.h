/* The default search, which chooses its own effort. Each step is dearer for one document than the
 * step before, and sees fewer:
 *
 * 1. probing.h finds each query token's best centroids, in bytes.
 * 2. list_ranking.h ranks documents from those centroids' inverted lists.
 * 3. estimates.h scores documents in that order, in bytes, until more are unlikely to matter.
 * 4. finalists.h scores the few that may be among the best in float32.
 *
 * If step 3 runs out of ranked documents first, the search starts a deeper round. The few
 * documents that are in no list all go through step 3. */
#ifndef CMILL_INDEX_SEARCH_CASCADE_H
#define CMILL_INDEX_SEARCH_CASCADE_H

#include "index/search/query.h"

/* The corpus's lists must be in ascending order. It misses hits if the codecs are too coarse. */
extern const search_method cmill_cascade;

#endif
