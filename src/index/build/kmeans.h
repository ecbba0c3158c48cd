/* Trains the centroids by k-means, with the assignment workload doing the comparisons.
 *
 * The default recipe keeps the centroids at unit length, as the index will use them, and saves work
 * in two ways. Its assignments are pruned (assign/pruned/layout.h). And its first rounds, which
 * move the centroids far and need little precision, see only a part of the sample.
 *
 * The classic recipe is Lloyd's method by Euclidean distance, with every row meeting every centroid
 * in every round. The centroid c that is nearest to a row x has the highest x.c - |c|^2 / 2. So
 * each centroid gets the bias -|c|^2 / 2 as one more element, each row gets a 1, and the highest
 * exact score then picks the nearest centroid on any device.
 */
#ifndef CMILL_INDEX_BUILD_KMEANS_H
#define CMILL_INDEX_BUILD_KMEANS_H

#include "index/build/build_context.h"

/* Adds to `work` what this rank will assign in all the rounds. */
void cmill_kmeans_add_work(const build_context *build, const row_share *sample,
                           assignment_work *work);

/* Trains the recipe's number of centroids on the sample, and leaves them in `centroids` as adjacent
 * rows of unit length. The caller releases `centroids` even if this fails. */
cmill_status cmill_kmeans(build_context *build, const row_share *sample, pages *centroids);

#endif
