/* The definition of assignment, in plain C. Every faster method must give the same codes. */
#ifndef CMILL_ASSIGN_REFERENCE_H
#define CMILL_ASSIGN_REFERENCE_H

#include <stddef.h>
#include <stdint.h>

/* Returns the exact score of a vector and a centroid: the float64 sum, in index order, of the
 * products of their elements. */
double cmill_assign_score(const float *vector, const float *centroid, size_t width);

/* Returns the code of the centroid with the highest finite exact score. The lowest code wins a tie,
 * and the code is 0 if no score is finite. */
int64_t cmill_assign_reference(const float *vector, const float *centroids, size_t count,
                               size_t width);

#endif
