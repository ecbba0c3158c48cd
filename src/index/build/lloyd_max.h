/* Finds the buckets that lose least, in squared error, when values are read back as their buckets'
 * weights. Such a Lloyd-Max quantiser has each weight at the mean of its bucket, and each cutoff
 * halfway between two weights. Buckets of equal counts instead crowd the middle, and flatten the
 * few large values that make up most of the error. */
#ifndef CMILL_INDEX_BUILD_LLOYD_MAX_H
#define CMILL_INDEX_BUILD_LLOYD_MAX_H

#include "call/ranks.h"
#include "checkmill/plaid_index.h"
#include "os/spill.h"

/* Sets the cutoffs and weights of `buckets`, for its `nbits`. There are 1 to 2^32 - 1 floats on all
 * the ranks together, of which `values` holds this rank's `own`. The result does not depend on
 * their order, or on how the ranks share them. It takes under 1 MiB of memory. */
cmill_status cmill_fit_buckets(api_call *call, const spill *values, uint64_t own,
                               cmill_plaid_buckets *buckets);

#endif
