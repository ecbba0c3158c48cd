/* Files that appear whole or not at all. */
#ifndef CMILL_OS_OUTPUT_FILE_H
#define CMILL_OS_OUTPUT_FILE_H

#include "os/input_file.h"
#include "os/path.h"

typedef struct {
    const char *path; /* the caller's; it must outlive this */
    bool is_open;
    bool is_device; /* such as /dev/null: written in place */
    bool replaces;  /* a file that is there already, `replaced` */
    file_identity replaced;
    file_handle descriptor;
    char target[PATH_CAPACITY];    /* `path` with its links resolved */
    char temporary[PATH_CAPACITY]; /* empty while the file has no name */
    char backup[PATH_CAPACITY];    /* during a commit: a second name of the file that is replaced */
} output_file;

/* Starts a file beside `path`. Where the system can, it has no name until it is committed, so that
 * not even kill -9 leaves anything behind. It refuses the files that output_guard.h protects. */
cmill_status cmill_output_open(output_file *file, const char *path, cmill_error *error);

/* Fails if the file would replace this input. */
cmill_status cmill_output_check_not_input(const output_file *file, file_identity input,
                                          cmill_error *error);

/* Lets other processes write parts of the file. The opener gives it its size and a hidden name,
 * which the others join with. They sync it, and do not commit it. */
enum { HIDDEN_NAME_SIZE = 32 };
cmill_status cmill_output_share(output_file *file, uint64_t size, char name[HIDDEN_NAME_SIZE],
                                cmill_error *error);
cmill_status cmill_output_join(output_file *file, const char *path, const char *name,
                               cmill_error *error);
cmill_status cmill_output_sync(const output_file *file, cmill_error *error);

#define FAIL_UNSHARED(error, path)                                                                 \
    FAIL_INPUT(error,                                                                              \
               PATH_FORMAT                                                                         \
               " is not the same place for every process; write to a file system that they share", \
               path)

/* From any thread. */
cmill_status cmill_output_write(const output_file *file, const void *from, uint64_t size,
                                uint64_t offset, cmill_error *error);

/* Puts every file on disk, and only then gives each its name. If one cannot take its name, the
 * others give theirs back. */
cmill_status cmill_outputs_commit(output_file *files, size_t count, cmill_error *error);

/* Drops the file unless it was committed. Harmless on a zeroed struct and after a failed open. */
void cmill_output_close(output_file *file);

#endif
