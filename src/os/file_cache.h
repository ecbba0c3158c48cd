/* Keeps the few most recently used files open, out of any number. On a cluster's file system,
 * opening a file for each batch would cost more than the batch. */
#ifndef CMILL_OS_FILE_CACHE_H
#define CMILL_OS_FILE_CACHE_H

#include "os/file_calls.h"
#include "os/input_file.h"

typedef struct file_cache file_cache;

/* Returns an empty cache, or NULL if memory ran out. */
file_cache *cmill_file_cache_create(void);

/* Closes the files and frees the cache, which may be NULL. */
void cmill_file_cache_destroy(file_cache *cache);

/* Gets a handle for the file at `path`, which is opened unless the cache has it open with this
 * access. Returns 0, or the system's error code. Any thread may call it. */
int cmill_file_cache_take(file_cache *cache, const char *path, file_access access,
                          file_handle *handle);

/* Takes an input that was there earlier in the call, and fills in the path and handle of `file`. A
 * failure is therefore not the user's mistake, and a missing file gives CMILL_CAUSE_CHANGED. */
cmill_status cmill_file_cache_take_input(file_cache *cache, const char *path, input_file *file,
                                         cmill_error *error);

/* Gives back a handle that was taken. Every one must be given back, and none may be closed. */
void cmill_file_cache_give(file_cache *cache, file_handle handle);

/* Closes all the files, none of which may be in use. Returns 0, or the system's error code if any
 * close by this cache has failed. A network file system may report a failed write only then. */
int cmill_file_cache_flush(file_cache *cache);

#endif
