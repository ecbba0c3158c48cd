/* Fits new buckets to a sample of residuals, and compares them with the sets that there are. */
#include "collection/encoding/buckets.h"

#include "index/build/lloyd_max.h"

#include <math.h>

/* An old set is used if its squared error is at most this many times that of a new one. */
#define TOLERANCE 1.2

/* An error this small moves no score by more than rounding to float16 would. */
#define NEGLIGIBLE_ERROR 1e-9

void cmill_buckets_of_set(const collection_codebook *codebook, size_t set,
                          cmill_plaid_buckets *buckets) {
    const size_t count = (size_t)1 << codebook->nbits;
    *buckets = (cmill_plaid_buckets){.struct_size = sizeof *buckets, .nbits = codebook->nbits};
    memcpy(buckets->weights, codebook->weights + set * count, count * sizeof(float));
    for (size_t i = 0; i + 1 < count; i++)
        buckets->cutoffs[i] = (float)(((double)buckets->weights[i] + buckets->weights[i + 1]) / 2);
}

double cmill_buckets_error(const cmill_plaid_buckets *buckets, const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        size_t bucket = 0;
        for (size_t step = (size_t)1 << buckets->nbits >> 1; step > 0; step /= 2)
            bucket += buckets->cutoffs[bucket + step - 1] < values[i] ? step : 0;
        const double error = (double)values[i] - buckets->weights[bucket];
        sum += error * error;
    }
    return sum / (double)count;
}

cmill_status cmill_choose_buckets(api_call *call, const collection_codebook *codebook,
                                  const spill *sample, size_t count, cmill_plaid_buckets *buckets,
                                  size_t *set) {
    const float *values = (const void *)sample->memory.data;
    *buckets = (cmill_plaid_buckets){.struct_size = sizeof *buckets, .nbits = codebook->nbits};
    TRY(cmill_fit_buckets(call, sample, count, buckets));
    *set = codebook->bucket_set_count;
    double least = *set < MAX_BUCKET_SETS
                       ? TOLERANCE * cmill_buckets_error(buckets, values, count) + NEGLIGIBLE_ERROR
                       : INFINITY;
    for (size_t old = 0; old < codebook->bucket_set_count; old++) {
        cmill_plaid_buckets candidate;
        cmill_buckets_of_set(codebook, old, &candidate);
        const double error = cmill_buckets_error(&candidate, values, count);
        if (!(error < least)) continue;
        least = error;
        *set = old;
        *buckets = candidate;
    }
    return CMILL_OK;
}
