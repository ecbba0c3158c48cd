/* The system's calls on open files, in a form that is the same on every system. posix/ and windows/
 * each implement them, and the rest of os/ is written on top of them and of name_calls.h.
 *
 * A call that fails sets errno, on Windows too, and returns false, NO_FILE or -1. No handle is
 * inherited by another program. */
#ifndef CMILL_OS_FILE_CALLS_H
#define CMILL_OS_FILE_CALLS_H

#include "os/file_facts.h"

#include <stddef.h>

/* ---- Opening and closing ---- */

typedef enum {
    ACCESS_READ, /* It does not wait for a named pipe's writer. */
    ACCESS_WRITE,
    ACCESS_WRITE_OR_CREATE,
    ACCESS_LOCK,           /* for writing, without following a symbolic link */
    ACCESS_LOCK_OR_CREATE, /* the same, and also for reading */
    ACCESS_FOLDER          /* only for opening and describing the folder's files */
} file_access;

file_handle cmill_fs_open(const char *path, file_access access);

/* Opens the file `name` of an open folder for reading. */
file_handle cmill_fs_open_in(file_handle folder, const char *name);

/* Opens a device that can be written at any offset, such as /dev/null or NUL. Any other device
 * gives ESPIPE. */
file_handle cmill_fs_open_device(const char *path);

/* Creates a file for reading and writing, and fails with EEXIST if the path is taken. Unless
 * `model` is NULL, the file gets the permissions of the file at that path. */
file_handle cmill_fs_create(const char *path, const char *model);

/* Creates a file in `folder`, with the permissions of `model` as above, that vanishes when it is
 * closed or the process ends, unless it is given a name first. Not every file system can.
 * `folder` is a real path. */
file_handle cmill_fs_create_unnamed(const char *folder, const char *model);

/* Gives such a file a name in its folder, and fails with EEXIST if the path is taken. */
bool cmill_fs_give_name(file_handle file, const char *path);

/* Creates a file in `folder` for reading and writing, which always vanishes when it is closed or
 * the process ends. */
file_handle cmill_fs_create_temporary(const char *folder);

/* A network file system may report a failed write only here. The file is closed in any case. */
bool cmill_fs_close(file_handle file);

bool cmill_fs_describe(file_handle file, file_facts *facts);

/* Returns whether the process had used half of the handles that it may have when it opened this. */
bool cmill_fs_handles_are_scarce(file_handle file);

/* ---- Reading and writing. Any thread may make these calls. ---- */

/* These two return how many bytes they moved, which may be fewer than `size`. */
int64_t cmill_fs_read(file_handle file, void *to, uint64_t size, uint64_t offset);
int64_t cmill_fs_write(file_handle file, const void *from, uint64_t size, uint64_t offset);

/* Gives a file its size. Where the system can, it also claims that room on the disk. */
bool cmill_fs_reserve(file_handle file, uint64_t size);

/* Starts copying the first `size` bytes to the disk, where the system can, and does not wait. */
void cmill_fs_start_sync(file_handle file, uint64_t size);

/* Waits until the file's contents have reached the drive. */
bool cmill_fs_sync(file_handle file);

/* Works like cmill_fs_sync, and also has the drive empty its own cache on macOS, where that is a
 * separate and slow step. */
bool cmill_fs_sync_fully(file_handle file);

/* Returns the number of which a mapping's offset must be a multiple. */
uint64_t cmill_fs_mapping_step(void);

/* Maps a part of a file for reading, or returns NULL. The mapping outlives the handle. */
void *cmill_fs_map(file_handle file, uint64_t size, uint64_t offset);
void cmill_fs_unmap(void *start, uint64_t size);

/* ---- Locks ---- */

/* Takes an exclusive lock, which lasts until the file is closed or the process ends, and does not
 * hinder reading or writing. It does not wait, and gives EWOULDBLOCK if the file is locked. */
bool cmill_fs_try_lock(file_handle file);

/* Returns whether anyone else holds an exclusive lock on the file. Close the file afterwards, since
 * the test may leave it with a shared lock. */
bool cmill_fs_is_locked(file_handle file);

/* ---- Pipes and the standard streams ---- */

/* The values are the streams' POSIX descriptors. */
typedef enum {
    STANDARD_STREAM_INPUT,
    STANDARD_STREAM_OUTPUT,
    STANDARD_STREAM_ERROR
} standard_stream;

/* Returns the handle of a standard stream, which must not be closed. */
file_handle cmill_fs_standard_handle(standard_stream stream);

/* Returns a new handle for standard input. */
file_handle cmill_fs_open_standard_input(void);

/* Returns whether nothing of a regular file has been read in sequence yet. */
bool cmill_fs_is_at_start(file_handle file);

/* Returns whether the handle is known to write only at the file's end. */
bool cmill_fs_is_appending(file_handle file);

/* Reads the next bytes of a pipe or any other file, and returns their number, which is 0 at the
 * end. It fails with EAGAIN if none have come after about `milliseconds`. */
int64_t cmill_fs_read_next(file_handle file, void *to, size_t size, int milliseconds);

#endif
