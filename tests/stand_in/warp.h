/* Emulates what the lanes of a warp do together: exchanging values, and multiplying on the tensor
 * cores. */
#ifndef CMILL_TESTS_STAND_IN_WARP_H
#define CMILL_TESTS_STAND_IN_WARP_H

#include <stdbool.h>
#include <stdint.h>

/* These are the ways in which the tensor cores can add. The setting `tensor_sums` chooses one. */
enum {
    SUMS_TO_NEAREST,
    /* Every addend is cut to 23 bits below the largest, and so is the sum. */
    SUMS_TRUNCATED,
    /* Every sum errs by all that the library allows: down in a product's first column, and up in
     * the others. */
    SUMS_AGAINST_FIRST_COLUMN,
    /* Every addend is cut to 17 bits below the largest, which is more than the library allows. */
    SUMS_TOO_COARSE
};

uint16_t nearest_half(float value);
float value_of_lane(float value, unsigned lane);
uint32_t lanes_where(bool condition);
void tensor_product(float sums[4], const uint32_t left[4], const uint32_t right[2]);

#endif
