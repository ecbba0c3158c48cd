/* The CPU kernel that packs residuals into an index's bits. */
#ifndef CMILL_INDEX_STORE_KERNEL_H
#define CMILL_INDEX_STORE_KERNEL_H

#include "checkmill/plaid_index.h"
#include "os/builds.h"

typedef struct {
    /* Finds the bucket of each of `count` elements, and packs the buckets' numbers as packing.h
     * describes. The count must fill whole bytes. */
    void (*pack)(const cmill_plaid_buckets *buckets, const float *elements, size_t count,
                 uint8_t *packed);
} pack_kernel;

/* The kernel's builds, one for each instruction set. */
extern const kernel_build cmill_pack_builds[];

#endif
