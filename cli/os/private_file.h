/* Files and folders that only their owner may use, and a lock that keeps other processes out of
 * them. */
#ifndef CMILL_CLI_OS_PRIVATE_FILE_H
#define CMILL_CLI_OS_PRIVATE_FILE_H

#include "checkmill/core.h"
#include "os/file_facts.h"

typedef struct {
    file_handle descriptor;
    bool is_open;
} private_file;

/* Creates a folder for its owner alone. Returns false, with errno set, if it cannot. */
bool make_private_folder(const char *path);

/* Creates each missing folder on the way to the file `path`, for its owner alone, and puts the
 * folder's name on disk. It edits `path` while it works, and leaves it cut short if it fails. */
cmill_status make_private_folders(char *path, cmill_error *error);

/* Opens a file for reading and writing. If it is missing, it is created for its owner alone. */
cmill_status private_file_open(private_file *file, const char *path, cmill_error *error);

/* Takes away every permission of other users. Returns false if the file is someone else's, or if
 * its file system does not keep permissions. */
bool private_file_restrict(const private_file *file);

/* Takes an exclusive lock, without waiting, which lasts until the file is closed or the process
 * ends. If another process holds the lock, this succeeds and sets *is_busy. `path` is for the
 * message. */
cmill_status private_file_try_lock(const private_file *file, const char *path, bool *is_busy,
                                   cmill_error *error);

/* Closes the file. It is harmless on a zeroed struct. */
void private_file_close(private_file *file);

#endif
