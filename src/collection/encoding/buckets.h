/* Chooses among a collection's sets of buckets. Buckets that suit the first documents' residuals
 * may be far too narrow or wide for later ones, which then get a set of their own. */
#ifndef CMILL_COLLECTION_ENCODING_BUCKETS_H
#define CMILL_COLLECTION_ENCODING_BUCKETS_H

#include "collection/storage/codebook.h"
#include "os/spill.h"

/* Gives one of the codebook's sets. Its cutoffs lie halfway between its weights. */
void cmill_buckets_of_set(const collection_codebook *codebook, size_t set,
                          cmill_plaid_buckets *buckets);

/* Returns the mean squared error with which the buckets store these values. */
double cmill_buckets_error(const cmill_plaid_buckets *buckets, const float *values, size_t count);

/* Chooses the buckets for residuals like the `count` elements in `sample`, which is in memory. It
 * sets *set to the number of one of the codebook's sets, or to their count for a new one. */
cmill_status cmill_choose_buckets(api_call *call, const collection_codebook *codebook,
                                  const spill *sample, size_t count, cmill_plaid_buckets *buckets,
                                  size_t *set);

#endif
