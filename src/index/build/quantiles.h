/* Exact quantiles of more floats than may fit in memory. */
#ifndef CMILL_INDEX_BUILD_QUANTILES_H
#define CMILL_INDEX_BUILD_QUANTILES_H

#include "call/ranks.h"
#include "os/spill.h"

enum { MAX_QUANTILE_PARTS = 512 };

/* quantiles[i - 1] gets the one at i / parts, for 0 < i < parts, interpolated between its two
 * neighbours. There are 1 to 2^32 - 1 values in all, of which this process has `own`. This takes
 * just over 1 MiB. */
cmill_status cmill_find_quantiles(api_call *call, const spill *values, uint64_t own, uint64_t count,
                                  size_t parts, float *quantiles);

#endif
