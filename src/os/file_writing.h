/* The steps of writing a file that the two os/ folders share. Nothing else includes this
 * header. The `path` of an open file is used only in messages. */
#ifndef CMILL_OS_FILE_WRITING_H
#define CMILL_OS_FILE_WRITING_H

#include "checkmill/core.h"
#include "os/file_facts.h"

/* Creates a file in `folder` for reading and writing. It disappears when it is closed or the
 * process ends. */
cmill_status cmill_open_unnamed(const char *folder, file_handle *file, cmill_error *error);

/* Gives a file its size. Where the system can, it also claims that room on the disk. */
cmill_status cmill_reserve_room(file_handle file, const char *path, uint64_t size,
                                cmill_error *error);

/* Writes all `size` bytes at `offset`, however many system calls that takes. */
cmill_status cmill_write_at(file_handle file, const char *path, const void *from, uint64_t size,
                            uint64_t offset, cmill_error *error);

/* Call this after a write of `size` bytes at `offset`. Every few MiB, it asks the system to start
 * copying the earlier part of the file to the disk. That keeps the final sync short, which matters
 * because a sync cannot be interrupted. */
void cmill_write_behind(file_handle file, uint64_t size, uint64_t offset);

/* Syncs the folder that holds `path`, where the file system can, so that the creation or renaming
 * of `path` survives a power cut. */
void cmill_sync_folder_of(const char *path);

#endif
