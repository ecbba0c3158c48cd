/* A device that answers an assignment at once, so that only the host's work takes time.
 *
 * It takes the place of the library's Metal back end, and is named "instant". It ignores uploads
 * and runs no kernel. Its answers are prepared ones, which it gives in order and then from the
 * start again, so a job's rows must repeat in the same way.
 */
#ifndef CMILL_BENCH_INSTANT_DEVICE_H
#define CMILL_BENCH_INSTANT_DEVICE_H

#include "assign/gpu_layout.h"

enum { PREPARED_ROWS = 32768 };

typedef struct {
    float radii[PREPARED_ROWS];
    struct best_four fours[PREPARED_ROWS];
} prepared_answers;

extern prepared_answers instant_answers;

#endif
