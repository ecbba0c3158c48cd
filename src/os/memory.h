/* Large allocations, and several arrays carved from one. */
#ifndef CMILL_OS_MEMORY_H
#define CMILL_OS_MEMORY_H

#include "base/carver.h"
#include "base/size_text.h"
#include "base/util.h"
#include "checkmill/core.h"

/* Zeroed memory, aligned to a page, that costs nothing until it is touched. */
typedef struct {
    uint8_t *data;
    uint64_t size;
} pages;

/* False if the system refuses. `huge` asks for huge pages, which spare random reads a page walk
 * but are committed 2 MiB at a time. */
bool cmill_pages_allocate(pages *memory, uint64_t size, bool huge);

/* Harmless on a zeroed struct, which is what it leaves. */
void cmill_pages_release(pages *memory);

/* Allocates what a job cannot do without, or refuses with CMILL_ERROR_TOO_LARGE and the size
 * needed: a system that overcommits would grant it, then kill the process. The old contents of
 * `memory` are released, but only once the new size is known to be there. */
cmill_status cmill_pages_reserve(pages *memory, uint64_t size, const char *what,
                                 cmill_error *error);

#endif
