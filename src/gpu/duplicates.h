/* Recognises a card that two drivers both list, such as CUDA and OpenCL, so that it is used only
 * once. */
#ifndef CMILL_GPU_DUPLICATES_H
#define CMILL_GPU_DUPLICATES_H

#include "gpu/backend.h"

typedef struct {
    const gpu_info *info;
    size_t backend;
} card_listing;

/* Returns a bit for the first listing of each real card. Software devices get none.
 *
 * One driver never lists a card twice. Listings by two drivers are one card if their PCI addresses
 * are equal, apart from a domain that a driver does not give. Where an address is unknown, listings
 * are paired one to one, by name and then by vendor, so two identical cards stay two.
 */
uint64_t cmill_distinct_cards(const card_listing *listings, size_t count);

#endif
