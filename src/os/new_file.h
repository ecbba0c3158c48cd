/* Creates files under names that have never been used, and makes them and their folders durable.
 * This suits a store whose files count only once something else lists them. */
#ifndef CMILL_OS_NEW_FILE_H
#define CMILL_OS_NEW_FILE_H

#include "os/input_file.h"

/* Creates a file for writing and reading, and fails if `path` is taken. `path` must outlive it.
 * Close it with cmill_input_close, which is harmless even if this fails. */
cmill_status cmill_new_file_open(input_file *file, const char *path, cmill_error *error);

/* Claims `size` bytes on the disk, so that a full disk shows before the work. */
cmill_status cmill_new_file_reserve(const input_file *file, uint64_t size, cmill_error *error);

cmill_status cmill_new_file_write(const input_file *file, const void *from, uint64_t size,
                                  uint64_t offset, cmill_error *error);

/* Waits until the file's contents are on the disk. Its name also needs cmill_sync_names. */
cmill_status cmill_new_file_sync(const input_file *file, cmill_error *error);

/* Waits until the names in a folder are on the disk. */
cmill_status cmill_sync_names(const char *folder, cmill_error *error);

/* Deletes the file `name` of a folder, if it can. */
void cmill_delete_file(const char *folder, const char *name);

/* Deletes a folder and its files, as far as it can. It follows no link, and leaves a folder that
 * has subfolders. */
void cmill_delete_flat_folder(const char *path);

/* Creates a folder and those above it, where they are absent, and makes their names durable. */
cmill_status cmill_make_folders(const char *path, cmill_error *error);

/* Returns whether this process may create files in a folder. */
bool cmill_folder_is_writable(const char *folder);

/* Describes what is at `name` in a folder, without opening it. Returns false if nothing is. */
bool cmill_describe_file(const char *folder, const char *name, file_facts *facts);

#endif
