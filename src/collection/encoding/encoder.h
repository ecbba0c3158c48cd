/* Encodes a batch of tokens for a collection. It first trains the centroids that the batch adds and
 * chooses its buckets, and then encodes the tokens in order. The result is the same on any device,
 * with any number of threads and any memory budget. */
#ifndef CMILL_COLLECTION_ENCODING_ENCODER_H
#define CMILL_COLLECTION_ENCODING_ENCODER_H

#include "collection/encoding/nearest.h"
#include "collection/storage/codebook.h"
#include "index/build/thinned_rows.h"
#include "os/spill.h"

/* An encoder points into itself, so the struct must not be copied. Start from zeros, and set the
 * first five members. */
typedef struct {
    api_call *call;
    const collection_codebook *codebook;
    const row_source *rows; /* There is at least one. */
    uint64_t old_tokens;    /* how many encoded tokens the collection has */
    /* This holds most of the old centroids, prepared. The caller keeps it from one batch to the
     * next, which saves time and changes no result. It may start as zeros. */
    centroid_set *settled;

    /* Training gives these. */
    float *centroids; /* the new ones, whose codes follow the old */
    size_t centroid_count;
    cmill_plaid_buckets buckets;
    size_t bucket_set; /* the number of those, which is the codebook's count if they are new */

    centroid_set recent, added; /* the rest of the old centroids, and the new ones */
    row_block block;
    row_share all;
    thinned_rows sample;
    uint32_t *old_codes; /* each sampled row's best old centroid */
    float *old_scores;
    spill residuals;
    uint8_t *packed;
} batch_encoder;

/* Selects the call's devices, trains the new centroids, and chooses the buckets. The caller may
 * then put others in their place. Close the encoder even if this fails. */
cmill_status cmill_encoder_train(batch_encoder *encoder);

/* Receives the next `count` encoded tokens. */
typedef cmill_status token_taker(void *state, const uint32_t *codes, const uint8_t *packed,
                                 size_t count);

cmill_status cmill_encoder_run(batch_encoder *encoder, token_taker *take, void *state);

/* It is harmless on a zeroed encoder. */
void cmill_encoder_close(batch_encoder *encoder);

#endif
