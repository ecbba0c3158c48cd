/* Sorts a codebook's centroids into groups that are screened apart. */
#ifndef CMILL_ASSIGN_GROUPS_H
#define CMILL_ASSIGN_GROUPS_H

#include "assign/kernel.h"

/* For `count` centroids: at most MAX_GROUPS, with fewer than CENTROID_GRAIN spare entries each. */
size_t cmill_max_groups(size_t count);

/* A centre, then a direction that ends in zeros. */
static inline size_t group_frame_size(size_t width) {
    return width + padded_width(width);
}

typedef struct {
    uint32_t *codes; /* for all groups' entries */
    float *frames;   /* zeroed, for each group and then for the whole */
    uint8_t *labels; /* scratch, one for each centroid */
    double *sums;    /* scratch, one for each dimension */
} group_memory;

/* The codebook has its entries and scale. Fills in its centre, and of its groups all but the terms
 * and bytes. */
cmill_status cmill_groups_form(api_call *call, cmill_plaid_codebook *codebook,
                               const group_memory *memory);

#endif
