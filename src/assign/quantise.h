/* A centroid as the screens read it. */
#ifndef CMILL_ASSIGN_QUANTISE_H
#define CMILL_ASSIGN_QUANTISE_H

#include "assign/codebook.h"

/* Fills in the slot's terms and bytes, and returns |z|. `scratch` has room for the padded width. */
double cmill_quantise_slot(const cmill_plaid_codebook *codebook, const centroid_group *group,
                           size_t slot, float *scratch);

#endif
