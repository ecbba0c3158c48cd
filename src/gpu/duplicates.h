/* Telling when two drivers list one card. */
#ifndef CMILL_GPU_DUPLICATES_H
#define CMILL_GPU_DUPLICATES_H

#include "gpu/backend.h"

typedef struct {
    const gpu_info *info;
    size_t backend;
} card_listing;

/* A bit for the first listing of each real card.
 *
 * One driver never lists a card twice. Listings by two drivers are one card if their PCI addresses
 * are equal, but for a domain that a driver does not give. Where an address is unknown, they are
 * paired one to one by name and then by vendor, so two identical cards stay two. */
uint64_t cmill_distinct_cards(const card_listing *listings, size_t count);

#endif
