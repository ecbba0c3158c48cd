/* Finds exact quantiles of floats that may not fit in memory, and that several ranks may share. */
#ifndef CMILL_INDEX_BUILD_QUANTILES_H
#define CMILL_INDEX_BUILD_QUANTILES_H

#include "call/ranks.h"
#include "os/spill.h"

enum { MAX_QUANTILE_PARTS = 512 };

/* Sets quantiles[i - 1] to the quantile i / parts, for 0 < i < parts, interpolated between the two
 * nearest values. There are `count` values in all, from 1 to 2^32 - 1, of which `values` holds this
 * rank's `own`. It takes just over 1 MiB of memory. */
cmill_status cmill_find_quantiles(api_call *call, const spill *values, uint64_t own, uint64_t count,
                                  size_t parts, float *quantiles);

#endif
