/* Lays out several arrays in one allocation. */
#ifndef CMILL_BASE_CARVER_H
#define CMILL_BASE_CARVER_H

#include "base/util.h"

/* Make the same calls of carve() twice. The first time, `base` is NULL, and `size` ends as the
 * number of bytes to allocate. The second time, `base` is that allocation. */
typedef struct {
    uint8_t *base;
    uint64_t size; /* the bytes handed out so far */
} carver;

/* Returns the next `size` bytes, or NULL if the carver has no base. Each piece starts a whole
 * number of cache lines from the base. */
static inline void *carve(carver *from, uint64_t size) {
    void *piece = from->base ? from->base + from->size : NULL;
    from->size += round_up(size, CACHE_LINE);
    return piece;
}

#endif
