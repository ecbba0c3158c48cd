/* The reference implementation of assignment, which scores every centroid in turn. */
#include "assign/reference.h"

#include <math.h>

double cmill_assign_score(const float *vector, const float *centroid, size_t width) {
    double score = 0;
    for (size_t i = 0; i < width; i++) score += (double)vector[i] * (double)centroid[i];
    return score;
}

int64_t cmill_assign_reference(const float *vector, const float *centroids, size_t count,
                               size_t width) {
    size_t code = 0;
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double score = cmill_assign_score(vector, centroids + i * width, width);
        if (isfinite(score) && score > best) {
            best = score;
            code = i;
        }
    }
    return (int64_t)code;
}
