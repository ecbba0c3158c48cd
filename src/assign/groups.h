/* Sorts a codebook's entries into groups that are screened separately: one for each cluster of
 * near-duplicates, and one for all other entries. */
#ifndef CMILL_ASSIGN_GROUPS_H
#define CMILL_ASSIGN_GROUPS_H

#include "assign/kernel.h"

/* Returns the most groups that `count` centroids can form, which is at most MAX_GROUPS. Each group
 * is padded with fewer than CENTROID_GRAIN entries. */
size_t cmill_max_groups(size_t count);

/* A group's frame is its centre followed by its direction, which is padded with zeros. This returns
 * the number of floats in one. */
static inline size_t group_frame_size(size_t width) {
    return width + padded_width(width);
}

/* The arrays that cmill_groups_form fills, which the caller allocates. */
typedef struct {
    uint32_t *codes; /* room for the entries of all groups, with their padding */
    float *frames;   /* zeros; a frame for each possible group, then one for the whole codebook */
    uint8_t *labels; /* scratch, one for each centroid */
    double *sums;    /* scratch, one for each dimension */
} group_memory;

/* Forms the groups of a codebook whose entries and scale are already set. It fills in the
 * codebook's centre, and every field of its groups except `terms` and `bytes`. */
cmill_status cmill_groups_form(api_call *call, cmill_plaid_codebook *codebook,
                               const group_memory *memory);

#endif
