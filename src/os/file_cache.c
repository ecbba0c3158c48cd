#include "os/file_cache.h"

#include "os/thread.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Threads take their work in order, so they are in one or two files at a time. */
enum { SLOTS = 4 };

typedef struct {
    int descriptor, flags, users;
    uint64_t last_use; /* 0 if the slot is empty */
    char path[PATH_MAX];
} cache_slot;

struct file_cache {
    os_mutex lock;
    uint64_t uses;
    int failure;
    cache_slot slots[SLOTS];
};

file_cache *cmill_file_cache_create(void) {
    file_cache *cache = calloc(1, sizeof *cache);
    if (cache) cache->lock = (os_mutex)MUTEX_INITIALIZER;
    return cache;
}

void cmill_file_cache_destroy(file_cache *cache) {
    if (!cache) return;
    cmill_file_cache_flush(cache);
    mutex_destroy(&cache->lock);
    free(cache);
}

static void close_descriptor(file_cache *cache, int descriptor) {
    if (close(descriptor) != 0 && errno != EINTR) cache->failure = errno;
}

static void empty_slot(file_cache *cache, cache_slot *slot) {
    if (slot->last_use) close_descriptor(cache, slot->descriptor);
    slot->last_use = 0;
}

/* With every slot in use, the descriptor gets none. */
static int take_locked(file_cache *cache, const char *path, int flags) {
    cache_slot *stalest = NULL;
    for (cache_slot *slot = cache->slots; slot < cache->slots + SLOTS; slot++) {
        if (slot->last_use && slot->flags == flags && strcmp(slot->path, path) == 0) {
            slot->users++, slot->last_use = ++cache->uses;
            return slot->descriptor;
        }
        if (slot->users == 0 && (!stalest || slot->last_use < stalest->last_use)) stalest = slot;
    }
    if (stalest) empty_slot(cache, stalest);
    const int descriptor = open(path, flags | O_CLOEXEC, 0666);
    if (descriptor < 0 || !stalest || strlen(path) >= PATH_MAX) return descriptor;
    *stalest = (cache_slot){descriptor, flags, 1, .last_use = ++cache->uses};
    memcpy(stalest->path, path, strlen(path));
    return descriptor;
}

int cmill_file_cache_take(file_cache *cache, const char *path, int flags) {
    mutex_lock(&cache->lock);
    const int descriptor = take_locked(cache, path, flags), reason = errno;
    mutex_unlock(&cache->lock);
    errno = reason;
    return descriptor;
}

void cmill_file_cache_give(file_cache *cache, int descriptor) {
    mutex_lock(&cache->lock);
    size_t i = 0;
    while (i < SLOTS && !(cache->slots[i].last_use && cache->slots[i].descriptor == descriptor))
        i++;
    if (i < SLOTS)
        cache->slots[i].users--;
    else
        close_descriptor(cache, descriptor);
    mutex_unlock(&cache->lock);
}

int cmill_file_cache_flush(file_cache *cache) {
    for (size_t i = 0; i < SLOTS; i++) empty_slot(cache, &cache->slots[i]);
    return cache->failure;
}
