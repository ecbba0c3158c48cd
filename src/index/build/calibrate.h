/* Finds an index's buckets and its other small tables, from the residuals of a sample. */
#ifndef CMILL_INDEX_BUILD_CALIBRATE_H
#define CMILL_INDEX_BUILD_CALIBRATE_H

#include "index/build/build_context.h"
#include "index/store/writer.h"

/* Assigns the sample to the centroids and measures its residuals. The caller frees
 * result->mean_magnitudes even if this fails. */
cmill_status cmill_calibrate(build_context *build, const cmill_plaid_codebook *codebook,
                             const row_share *sample, residual_tables *result);

#endif
