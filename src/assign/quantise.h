/* A centroid as the screens read it. */
#ifndef CMILL_ASSIGN_QUANTISE_H
#define CMILL_ASSIGN_QUANTISE_H

#include "assign/kernel.h"

/* Fills in the entry's terms and bytes, and returns |z|. `scratch` has room for the padded width.
 */
double cmill_quantise_entry(const cmill_plaid_codebook *codebook, const centroid_group *group,
                            size_t entry, float *scratch);

#endif
