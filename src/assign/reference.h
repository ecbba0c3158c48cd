/* The rule of assignment, as its definition reads. */
#ifndef CMILL_ASSIGN_REFERENCE_H
#define CMILL_ASSIGN_REFERENCE_H

#include <stddef.h>
#include <stdint.h>

double cmill_assign_score(const float *vector, const float *centroid, size_t width);

int64_t cmill_assign_reference(const float *vector, const float *centroids, size_t count,
                               size_t width);

#endif
