/* A centroid as the screens read it. */
#ifndef CMILL_PLAID_QUANTISE_H
#define CMILL_PLAID_QUANTISE_H

#include "plaid/codebook.h"

/* Fills in the slot's terms and bytes, and returns |z|. `scratch` has room for the padded width. */
double cmill_quantise_slot(const cmill_plaid_codebook *codebook, const centroid_group *group,
                           size_t slot, float *scratch);

#endif
