/* The buckets and other small tables of an index, from the residuals of a sample. */
#ifndef CMILL_INDEX_BUILD_CALIBRATE_H
#define CMILL_INDEX_BUILD_CALIBRATE_H

#include "index/build/build_context.h"

typedef struct {
    cmill_plaid_buckets buckets;
    float *mean_magnitudes; /* of each element of a residual; the caller frees it in any case */
    float threshold;        /* the upper quartile of the residuals' lengths */
} calibration;

cmill_status cmill_calibrate(build_context *build_ctx, const cmill_plaid_codebook *codebook,
                             const row_share *sample, calibration *result);

#endif
