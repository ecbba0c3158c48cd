/* The constants and launch parameters that the host shares with sums.gpu. */
#ifndef CMILL_INDEX_BUILD_SUMS_LAYOUT_H
#define CMILL_INDEX_BUILD_SUMS_LAYOUT_H

#include <stdint.h>

/* Elements are at most 1.01, so 2^38 rows, the largest sample, sum to less than 2^63. */
#define FIXED_POINT_UNIT 0x1p24
/* Adding WHOLE_SHIFT to a double rounds it to a whole number. That number is then the bits of the
 * sum minus WHOLE_SHIFT_BITS, which are the bits of WHOLE_SHIFT itself. */
#define WHOLE_SHIFT 0x1.8p52
#define WHOLE_SHIFT_BITS 0x4338000000000000

#define THREADS_PER_SUMMED_ROW 32u

struct sum_params {
    uint64_t first_element; /* of the launch's rows, in the buffer that holds them */
    uint32_t rows, width, centroids;
    uint32_t has_halves; /* 1 if the rows are float16, and 0 if they are float32 */
};

#endif
