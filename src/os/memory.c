/* Allocates whole pages with mmap. This file also has cmill_free, which releases the results that
 * the public API allocates. */
#include "os/memory.h"

#include "base/error.h"
#include "base/size_text.h"
#include "os/resources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)

void cmill_free(void *memory) {
    free(memory);
}

bool cmill_pages_allocate(pages *memory, uint64_t size, bool huge) {
    *memory = (pages){0};
    size = round_up(max_u64(size, 1), (uint64_t)sysconf(_SC_PAGESIZE));
    /* Huge pages need an aligned address, so this maps more than it needs and trims both ends. */
    const uint64_t slack = huge && size >= HUGE_PAGE ? HUGE_PAGE : 0;
    uint8_t *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return false;
    if (slack) {
        const uint64_t before = -(uintptr_t)mapped % HUGE_PAGE;
        if (before) munmap(mapped, before);
        mapped += before;
        munmap(mapped + size, slack - before);
#ifdef MADV_HUGEPAGE
        madvise(mapped, size, MADV_HUGEPAGE); /* If it fails, small pages work too. */
#endif
    }
    *memory = (pages){mapped, size};
    return true;
}

void cmill_pages_release(pages *memory) {
    if (memory->data) munmap(memory->data, memory->size);
    *memory = (pages){0};
}

cmill_status cmill_pages_reserve(pages *memory, uint64_t size, const char *what,
                                 cmill_error *error) {
    /* Finding the available memory reads a dozen files, so a small allocation skips it. */
    const uint64_t available = size > 16 * MIB ? cmill_available_memory("") + memory->size : size;
    if (size > available)
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%s needs %s of memory (%" PRIu64 " bytes) but only %s is available; free "
                    "some or use a larger machine",
                    what, cmill_size_text(size).text, size, cmill_size_text(available).text);
    cmill_pages_release(memory);
    if (!cmill_pages_allocate(memory, size, true))
        return FAIL(error, CMILL_ERROR_TOO_LARGE,
                    "%s needs %s of memory (%" PRIu64 " bytes), which the system refused; check "
                    "the process's limits (ulimit -v)",
                    what, cmill_size_text(size).text, size);
    return CMILL_OK;
}
