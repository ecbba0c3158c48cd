/* Converts a centroid to the form that the CPU's screens read. */
#ifndef CMILL_ASSIGN_QUANTISE_H
#define CMILL_ASSIGN_QUANTISE_H

#include "assign/kernel.h"

/* Fills in the terms and the bytes of one entry of a group. Returns the length of the centred
 * centroid (z in bound.h). `scratch` must have room for the padded width. */
double cmill_quantise_entry(const cmill_plaid_codebook *codebook, const centroid_group *group,
                            size_t entry, float *scratch);

#endif
