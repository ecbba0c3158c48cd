/* Keeps the few files that were used last open, out of any number. On a cluster's file system,
 * opening one for each batch would cost more than the batch. */
#ifndef CMILL_OS_FILE_CACHE_H
#define CMILL_OS_FILE_CACHE_H

typedef struct file_cache file_cache;

/* NULL if memory ran out. */
file_cache *cmill_file_cache_create(void);

/* `cache` may be NULL. */
void cmill_file_cache_destroy(file_cache *cache);

/* As open(2), from any thread. Give the descriptor back. */
int cmill_file_cache_take(file_cache *cache, const char *path, int flags);
void cmill_file_cache_give(file_cache *cache, int descriptor);

/* Closes them all; none may be in use. Returns the errno of any close that has failed, as that of a
 * network file may for an earlier write, or 0. */
int cmill_file_cache_flush(file_cache *cache);

#endif
