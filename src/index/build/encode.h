/* The pass that assigns every token to a centroid and packs its residual, a batch at a time. */
#ifndef CMILL_INDEX_BUILD_ENCODE_H
#define CMILL_INDEX_BUILD_ENCODE_H

#include "index/build/build_context.h"

/* Receives encoded tokens, from any thread and in any order. A batch comes again if the GPU that
 * made it is later caught in a wrong answer. `first` counts among the tokens of all ranks. */
typedef struct {
    cmill_status (*write)(const void *state, uint64_t first, size_t count, const int64_t *codes,
                          const uint8_t *packed, cmill_error *error);
    const void *state;
} encoding_sink;

/* Adds to `work` what this rank will assign to encode its tokens. */
void cmill_encode_add_work(const build_context *build, assignment_work *work);

/* Encodes this rank's tokens, with pruned codes if the recipe asks for fast ones. Unless
 * `mean_cosine` is NULL, it gets the mean cosine between a token and its decoded form, over a
 * sample of up to MAX_COSINES tokens. */
cmill_status cmill_encode(build_context *build, const cmill_plaid_codebook *codebook,
                          const cmill_plaid_buckets *buckets, encoding_sink sink,
                          double *mean_cosine);

/* Finding the mean cosine takes COSINES_MEMORY bytes of the budget. */
enum { MAX_COSINES = 65536, COSINES_MEMORY = MAX_COSINES * sizeof(float) };

#endif
