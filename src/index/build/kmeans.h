/* Trains the centroids by Lloyd's k-means, with the assignment workload doing the comparisons.
 *
 * The centroid c that is nearest to a row x has the highest x.c - |c|^2 / 2. So each centroid gets
 * the bias -|c|^2 / 2 as one more element, each row gets a 1, and the highest exact score then
 * picks the nearest centroid on any device. A centroid's members, the rows assigned to it, are
 * summed as integers, which gives the same bits in any order and from any number of ranks.
 */
#ifndef CMILL_INDEX_BUILD_KMEANS_H
#define CMILL_INDEX_BUILD_KMEANS_H

#include "index/build/build_context.h"

/* Trains the recipe's number of centroids on the sample, and leaves them in `centroids` as adjacent
 * rows of unit length. The caller releases `centroids` even if this fails. */
cmill_status cmill_kmeans(build_context *build, const row_share *sample, pages *centroids);

#endif
