/* Makes large allocations directly from the operating system, and aligned ones from the heap. */
#ifndef CMILL_OS_MEMORY_H
#define CMILL_OS_MEMORY_H

#include "base/carver.h"
#include "base/size_text.h"
#include "base/util.h"
#include "checkmill/core.h"

/* This is what a user should check when the system refuses memory. */
#ifdef _WIN32
#define MEMORY_LIMITS "the size of the paging file"
#else
#define MEMORY_LIMITS "the process's limits (ulimit -v)"
#endif

/* Pages are zeroed memory that is aligned to a page, and costs nothing until it is touched. */
typedef struct {
    uint8_t *data;
    uint64_t size;
} pages;

/* Allocates at least `size` bytes, and returns false if the system refuses. `huge` asks for huge
 * pages, which save random reads a page walk but are committed 2 MiB at a time. The system
 * may give ordinary pages instead. */
bool cmill_pages_allocate(pages *memory, uint64_t size, bool huge);

/* Frees the pages and zeroes the struct. It is harmless on a zeroed struct. */
void cmill_pages_release(pages *memory);

/* Allocates memory that a job cannot do without, or fails with CMILL_ERROR_TOO_LARGE and a message
 * that gives `what` and its size. It first checks that so much is available, because a system that
 * overcommits would grant the memory and later kill the process. Pages that `memory` already holds
 * are released, but only once that check has passed. */
cmill_status cmill_pages_reserve(pages *memory, uint64_t size, const char *what,
                                 cmill_error *error);

/* Returns a block that is aligned to a cache line, or NULL. `size` is a multiple of CACHE_LINE. */
void *cmill_aligned_allocate(size_t size);

/* Frees such a block, which may be NULL. On Windows, `free` cannot. */
void cmill_aligned_free(void *block);

#endif
