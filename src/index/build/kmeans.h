/* Lloyd's k-means on the assignment kernel.
 *
 * The nearest centroid to x has the highest x.c - |c|^2 / 2. So a centroid gets that bias as one
 * more element, a row gets a 1, and the rule of assignment does the rest on any device. Members are
 * summed as integers, which gives the same bits in any order and from any number of processes.
 */
#ifndef CMILL_INDEX_BUILD_KMEANS_H
#define CMILL_INDEX_BUILD_KMEANS_H

#include "index/build/build_context.h"

/* Leaves adjacent rows of unit length in `centroids`, which the caller releases in any case. */
cmill_status cmill_kmeans(build_context *build_ctx, const row_share *sample, pages *centroids);

#endif
