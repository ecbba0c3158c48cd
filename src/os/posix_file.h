/* The operations on POSIX descriptors that the files of os/ share. Nothing outside os/ includes
 * this header. The `path` of an open file is used only in messages. */
#ifndef CMILL_OS_POSIX_FILE_H
#define CMILL_OS_POSIX_FILE_H

#include "checkmill/core.h"
#include "os/file_facts.h"

#include <sys/stat.h>

file_facts cmill_facts_from_stat(const struct stat *facts);

/* Creates a file in `folder` for reading and writing, and deletes its name at once. The file
 * therefore disappears when it is closed or the process ends. */
cmill_status cmill_open_unnamed(const char *folder, int *descriptor, cmill_error *error);

/* Gives a file its size. Where the system can, it also claims that room on the disk. */
cmill_status cmill_reserve_room(int descriptor, const char *path, uint64_t size,
                                cmill_error *error);

/* Writes all `size` bytes at `offset`, however many system calls that takes. */
cmill_status cmill_write_at(int descriptor, const char *path, const void *from, uint64_t size,
                            uint64_t offset, cmill_error *error);

/* Call this after a write of `size` bytes at `offset`. Every few MiB, it asks the system to start
 * copying the earlier part of the file to the disk. That keeps the final sync short, which matters
 * because a sync cannot be interrupted. */
void cmill_write_behind(int descriptor, uint64_t size, uint64_t offset);

/* Syncs the folder that holds `path`, where the file system can, so that the creation or renaming
 * of `path` survives a power cut. */
void cmill_sync_folder_of(const char *path);

#endif
