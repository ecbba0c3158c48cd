/* The CPU kernel that packs residuals into an index's bits. */
#ifndef CMILL_INDEX_STORE_KERNEL_H
#define CMILL_INDEX_STORE_KERNEL_H

#include "checkmill/plaid_index.h"
#include "os/builds.h"

typedef struct {
    /* Packs `count` elements of residuals, which fill whole bytes. */
    void (*pack)(const cmill_plaid_buckets *buckets, const float *elements, size_t count,
                 uint8_t *packed);
} pack_kernel;

extern const kernel_build cmill_pack_builds[];

#endif
