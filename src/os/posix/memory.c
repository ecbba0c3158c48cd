/* Allocates whole pages with mmap, and aligned blocks from the heap. */
#include "os/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)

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

void *cmill_aligned_allocate(size_t size) {
    return aligned_alloc(CACHE_LINE, size);
}

void cmill_aligned_free(void *block) {
    free(block);
}
