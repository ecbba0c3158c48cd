/* Writes files that appear whole or not at all. A file is opened, written, committed and closed,
 * and nothing at its path changes before the commit. */
#ifndef CMILL_OS_OUTPUT_FILE_H
#define CMILL_OS_OUTPUT_FILE_H

#include "os/input_file.h"
#include "os/path.h"

typedef struct {
    const char *path; /* the caller's string, which must outlive the file */
    bool is_open;
    bool is_device; /* The path is a device such as /dev/null, which is written in place. */
    bool replaces;  /* A file is at the path already, and `replaced` identifies it. */
    file_identity replaced;
    file_handle descriptor;
    char target[PATH_CAPACITY];    /* `path` with its links resolved */
    char temporary[PATH_CAPACITY]; /* the new file's hidden name, or empty while it has none */
    char backup[PATH_CAPACITY];    /* a second name of the replaced file, made by the commit */
} output_file;

/* Starts a new file in the folder of `path`. Where the system allows, the file has no name until it
 * is committed, so that not even kill -9 leaves anything behind. It refuses the paths that
 * output_guard.h protects. */
cmill_status cmill_output_open(output_file *file, const char *path, cmill_error *error);

/* Fails if the file would replace this input. */
cmill_status cmill_output_check_not_input(const output_file *file, file_identity input,
                                          cmill_error *error);

enum { HIDDEN_NAME_SIZE = 32 };

/* Lets other processes write parts of an open file. It gives the file its final size and a hidden
 * name, and writes that to `name` for the others. For a device, it leaves `name` as it is, which
 * must be empty. */
cmill_status cmill_output_share(output_file *file, uint64_t size, char name[HIDDEN_NAME_SIZE],
                                cmill_error *error);

/* Opens a file that another process has shared under `name`. Write to it and sync it, but leave the
 * commit to that process. */
cmill_status cmill_output_join(output_file *file, const char *path, const char *name,
                               cmill_error *error);

/* Waits until what has been written is on the disk. */
cmill_status cmill_output_sync(const output_file *file, cmill_error *error);

/* Fails because a process that tried to join an output could not see it. */
#define FAIL_UNSHARED(error, path)                                                                 \
    FAIL_INPUT(error,                                                                              \
               PATH_FORMAT                                                                         \
               " is not the same place for every process; write to a file system that they share", \
               path)

/* Writes `size` bytes at `offset`. Any thread may call it. */
cmill_status cmill_output_write(const output_file *file, const void *from, uint64_t size,
                                uint64_t offset, cmill_error *error);

/* Syncs every file, and only then renames each to its path. If one cannot be renamed, the earlier
 * ones are undone. */
cmill_status cmill_outputs_commit(output_file *files, size_t count, cmill_error *error);

/* Closes the file, and deletes it unless it was committed. It is harmless on a zeroed struct and
 * after a failed open. */
void cmill_output_close(output_file *file);

#endif
