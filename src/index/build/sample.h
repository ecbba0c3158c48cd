/* The random samples of the tokens on which k-means is trained and the buckets are calibrated. */
#ifndef CMILL_INDEX_BUILD_SAMPLE_H
#define CMILL_INDEX_BUILD_SAMPLE_H

#include "index/build/build_context.h"
#include "index/build/draws.h"
#include "index/validate.h"

/* A sample points into itself, so the struct must not be copied. */
typedef struct {
    draw_plan draws;
    /* The drawn rows are copied to `copy` while the tokens are validated. No copy is made if the
     * sample is all of the tokens and they are quick to read again. */
    bool is_copied;
    spill copy;
    row_share own; /* the rows drawn from this rank's tokens; readable after validation */
    draw_purpose purpose;
} token_sample;

/* Chooses the rows of the sample for DRAW_TRAINING or DRAW_CALIBRATION, and makes room for their
 * copy. The caller releases that by closing the spill `copy`. */
cmill_status cmill_sample_open(build_context *build, token_sample *sample, draw_purpose purpose);

typedef struct {
    const token_sample *samples;
    size_t count;
} sample_set;

/* Copies the rows of a batch that each sample has drawn. This is a batch_visitor's `visit`, whose
 * state is a sample_set. */
cmill_status cmill_samples_copy_draws(const void *set, const row_buffers *buffers, uint64_t first,
                                      size_t count, cmill_error *error);

#endif
