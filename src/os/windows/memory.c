/* Allocates whole pages with VirtualAlloc, and aligned blocks from the heap. */
#include "os/memory.h"

#include "os/windows/win32.h"

#include <malloc.h>

enum { PAGE_SIZE = 4096 };

/* Large pages are not asked for. They need a privilege that no account has by default, and they
 * take all their memory at once. */
bool cmill_pages_allocate(pages *memory, uint64_t size, bool huge) {
    (void)huge;
    size = round_up(max_u64(size, 1), PAGE_SIZE);
    uint8_t *data = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    *memory = (pages){data, data ? size : 0};
    return data != NULL;
}

void cmill_pages_release(pages *memory) {
    if (memory->data) VirtualFree(memory->data, 0, MEM_RELEASE);
    *memory = (pages){0};
}

void *cmill_aligned_allocate(size_t size) {
    return _aligned_malloc(size, CACHE_LINE);
}

void cmill_aligned_free(void *block) {
    _aligned_free(block);
}
