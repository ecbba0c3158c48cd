/* The pass that assigns every token and packs its residual, a batch at a time. */
#ifndef CMILL_INDEX_BUILD_ENCODE_H
#define CMILL_INDEX_BUILD_ENCODE_H

#include "index/build/build_context.h"

/* Takes encoded tokens as an assignment_sink takes its batches, but numbered among all of them. */
typedef struct {
    cmill_status (*write)(const void *state, uint64_t first, size_t count, const int64_t *codes,
                          const uint8_t *packed, cmill_error *error);
    const void *state;
} encoding_sink;

/* `mean_cosine` may be NULL. */
cmill_status cmill_encode(build_context *build_ctx, const cmill_plaid_codebook *codebook,
                          const cmill_plaid_buckets *buckets, encoding_sink sink,
                          double *mean_cosine);

/* What a mean cosine takes of the budget. */
enum { MAX_COSINES = 65536, COSINES_MEMORY = MAX_COSINES * sizeof(float) };

#endif
