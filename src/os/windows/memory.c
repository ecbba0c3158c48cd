/* Allocates whole pages with VirtualAlloc, and aligned blocks from the heap. */
#include "os/memory.h"

#include "os/windows/win32.h"

#include <malloc.h>

enum { PAGE_SIZE = 4096 };

/* Large pages take all their memory at once and are slow to find, so only a big block gets them. */
#define MIN_LARGE_BLOCK (64 * MIB)

/* This fails at once unless the process has enabled its right to lock pages in memory. */
static bool allocate_large_pages(pages *memory, uint64_t size) {
    const uint64_t page = GetLargePageMinimum();
    if (page == 0) return false;
    size = round_up(size, page);
    const DWORD how = MEM_RESERVE | MEM_COMMIT | MEM_LARGE_PAGES;
    *memory = (pages){VirtualAlloc(NULL, size, how, PAGE_READWRITE), size};
    return memory->data != NULL;
}

bool cmill_pages_allocate(pages *memory, uint64_t size, bool huge) {
    if (huge && size >= MIN_LARGE_BLOCK && allocate_large_pages(memory, size)) return true;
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
