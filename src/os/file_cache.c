/* A cache of open files that closes the least recently used one to make room for another. */
#include "os/file_cache.h"

#include "base/error.h"
#include "os/path.h"
#include "os/system_error.h"
#include "os/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Threads take their work in order, so together they use only one or two files at a time. */
enum { CACHED_FILES = 4 };

typedef struct {
    file_handle descriptor;
    file_access access;
    int users;         /* how many have taken the descriptor and not given it back */
    uint64_t last_use; /* the cache's `uses` when it was last taken, or 0 if the entry is empty */
    char path[PATH_CAPACITY];
} cache_entry;

struct file_cache {
    os_mutex lock;
    uint64_t uses; /* how many times an entry has been taken */
    int failure;   /* the errno of the last close that failed, or 0 */
    cache_entry entries[CACHED_FILES];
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

static void close_descriptor(file_cache *cache, file_handle descriptor) {
    if (!cmill_fs_close(descriptor)) cache->failure = errno;
}

static void empty_entry(file_cache *cache, cache_entry *entry) {
    if (entry->last_use) close_descriptor(cache, entry->descriptor);
    entry->last_use = 0;
}

static file_handle use_entry(file_cache *cache, cache_entry *entry) {
    cache->uses++;
    entry->last_use = cache->uses;
    entry->users++;
    return entry->descriptor;
}

/* Returns a descriptor, or NO_FILE with errno set. The caller holds the lock. If every entry is in
 * use, the file is opened but not cached, and is closed when it is given back. */
static file_handle take_locked(file_cache *cache, const char *path, file_access access) {
    cache_entry *oldest = NULL; /* among those that are not in use */
    for (cache_entry *entry = cache->entries; entry < cache->entries + CACHED_FILES; entry++) {
        if (entry->last_use && entry->access == access && strcmp(entry->path, path) == 0)
            return use_entry(cache, entry);
        if (entry->users == 0 && (!oldest || entry->last_use < oldest->last_use)) oldest = entry;
    }
    if (oldest) empty_entry(cache, oldest);
    const file_handle descriptor = cmill_fs_open(path, access);
    if (descriptor < 0 || !oldest || strlen(path) >= PATH_CAPACITY) return descriptor;
    *oldest = (cache_entry){.descriptor = descriptor, .access = access};
    memcpy(oldest->path, path, strlen(path) + 1);
    return use_entry(cache, oldest);
}

int cmill_file_cache_take(file_cache *cache, const char *path, file_access access,
                          file_handle *handle) {
    mutex_lock(&cache->lock);
    *handle = take_locked(cache, path, access);
    const int code = *handle < 0 ? errno : 0;
    mutex_unlock(&cache->lock);
    return code;
}

cmill_status cmill_file_cache_take_input(file_cache *cache, const char *path, input_file *file,
                                         cmill_error *error) {
    *file = (input_file){.path = path};
    const int code = cmill_file_cache_take(cache, path, ACCESS_READ, &file->descriptor);
    if (code == 0) return CMILL_OK;
    const cmill_status status = cmill_fail_errno(error, code, "open", path);
    if (code == ENOENT) cmill_error_set_cause(error, CMILL_CAUSE_CHANGED);
    return status == CMILL_ERROR_MEMORY ? status : CMILL_ERROR_IO;
}

static cache_entry *find_entry(file_cache *cache, file_handle descriptor) {
    for (cache_entry *entry = cache->entries; entry < cache->entries + CACHED_FILES; entry++)
        if (entry->last_use && entry->descriptor == descriptor) return entry;
    return NULL;
}

void cmill_file_cache_give(file_cache *cache, file_handle handle) {
    mutex_lock(&cache->lock);
    cache_entry *entry = find_entry(cache, handle);
    if (entry)
        entry->users--;
    else
        close_descriptor(cache, handle);
    mutex_unlock(&cache->lock);
}

int cmill_file_cache_flush(file_cache *cache) {
    for (size_t i = 0; i < CACHED_FILES; i++) empty_entry(cache, &cache->entries[i]);
    return cache->failure;
}
