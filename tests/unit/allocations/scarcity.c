/* Wraps the functions that allocate, to count what is held and to refuse chosen calls. */
#include "scarcity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static atomic_long asked, first_refused, held;
static atomic_bool refusals_last, has_refused;

void refuse_allocation(long number, bool lasts) {
    asked = 0;
    has_refused = false;
    refusals_last = lasts;
    first_refused = number;
}

void grant_everything(void) {
    first_refused = 0;
}

bool relent(void) {
    if (has_refused) grant_everything();
    return has_refused;
}

long resources_held(void) {
    enum { DESCRIPTORS = 256 };
    long total = held;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0) total++;
    return total;
}

static bool is_refused(void) {
    const long number = ++asked, first = first_refused;
    if (first == 0 || number < first || (number > first && !refusals_last)) return false;
    has_refused = true;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block) {
    if (block) held++;
    return block;
}

#define WRAP(name, result, ...)                                                                    \
    result __real_##name(__VA_ARGS__), __wrap_##name(__VA_ARGS__);                                 \
    result __wrap_##name(__VA_ARGS__)

typedef void *address;
typedef FILE *stream;
typedef DIR *listing;

WRAP(malloc, address, size_t size) {
    return is_refused() ? NULL : counted(__real_malloc(size));
}

WRAP(calloc, address, size_t count, size_t size) {
    return is_refused() ? NULL : counted(__real_calloc(count, size));
}

WRAP(aligned_alloc, address, size_t alignment, size_t size) {
    return is_refused() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(realloc, address, void *block, size_t size) {
    if (is_refused()) return NULL;
    return block ? __real_realloc(block, size) : counted(__real_realloc(NULL, size));
}

WRAP(free, void, void *block) {
    if (block) held--;
    __real_free(block);
}

WRAP(mmap, address, void *place, size_t size, int access, int flags, int descriptor, off_t offset) {
    void *mapped =
        is_refused() ? MAP_FAILED : __real_mmap(place, size, access, flags, descriptor, offset);
    if (mapped != MAP_FAILED) held += (long)size;
    return mapped;
}

WRAP(munmap, int, void *place, size_t size) {
    held -= (long)size;
    return __real_munmap(place, size);
}

WRAP(pthread_create, int, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*task)(void *), void *state) {
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, task, state);
}

WRAP(fopen, stream, const char *path, const char *mode) {
    return is_refused() ? NULL : __real_fopen(path, mode);
}

WRAP(opendir, listing, const char *path) {
    return is_refused() ? NULL : __real_opendir(path);
}

WRAP(iconv_open, iconv_t, const char *to, const char *from) {
    return is_refused() ? (iconv_t)-1 : __real_iconv_open(to, from);
}

int count_files(void) {
    DIR *folder = __real_opendir(".");
    if (!folder) abort();
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (!refusals_last || strcmp(entry->d_name, ".index.checkmill") != 0) count++;
    closedir(folder);
    return count;
}
