/* k-means sums elements as integers, in units of 2^-24, so that the order of the sum does not
 * matter. */
#ifndef CMILL_INDEX_BUILD_FIXED_POINT_H
#define CMILL_INDEX_BUILD_FIXED_POINT_H

#include "index/build/sums_layout.h"

#include <string.h>

/* Rounds an element to the nearest unit. A negative result is in two's complement. */
static inline uint64_t to_fixed_point(float element) {
    const double shifted = element * FIXED_POINT_UNIT + WHOLE_SHIFT;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return bits - WHOLE_SHIFT_BITS;
}

#endif
