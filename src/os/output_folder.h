/* Writes a folder of files that appears whole or not at all.
 *
 * The files are written in a hidden folder beside the target, which is locked against a second
 * writer. The next writer clears away whatever a killed process has left there.
 */
#ifndef CMILL_OS_OUTPUT_FOLDER_H
#define CMILL_OS_OUTPUT_FOLDER_H

#include "os/file_cache.h"
#include "os/output_file.h"

/* Fails unless the folder at `path`, which is not empty, may be deleted with its files. */
typedef cmill_status replace_check(const char *path, const void *state, cmill_error *error);

typedef struct {
    const char *path; /* the caller's string, for messages; it must outlive the folder */
    replace_check *check_replaceable;
    const void *check_state;

    file_cache *open_files;
    bool is_open; /* This process holds the lock. One that has only joined does not. */
    file_handle lock;
    char target[PATH_CAPACITY];    /* `path` with its links resolved */
    char hidden[PATH_CAPACITY];    /* the hidden folder, which holds the next three */
    char fresh[PATH_CAPACITY];     /* the folder that is being written */
    char old[PATH_CAPACITY];       /* where a commit may move the replaced folder */
    char lock_path[PATH_CAPACITY]; /* the file that `lock` has open */
} output_folder;

/* Takes the lock, and starts an empty folder that will take the place of `path`. If a folder that
 * is not empty is there, `check_replaceable` is called with `state`, both now and at the commit.
 * Close the folder even if this fails. */
cmill_status cmill_folder_open(output_folder *folder, const char *path,
                               replace_check *check_replaceable, const void *state,
                               cmill_error *error);

/* Lets other processes write files too. It stores `mark`, which must not be 0, in the lock file for
 * them to find. */
cmill_status cmill_folder_mark(const output_folder *folder, uint64_t mark, cmill_error *error);

/* Opens a folder that another process has marked, and fails unless it finds the same mark there,
 * which shows that both see the same folder. Leave the commit to the other process. */
cmill_status cmill_folder_join(output_folder *folder, const char *path, uint64_t mark,
                               cmill_error *error);

/* Creates a file and claims its room on the disk, so that a full disk shows before the work. */
cmill_status cmill_folder_reserve(const output_folder *folder, const char *name, uint64_t size,
                                  cmill_error *error);

/* Writes to the file `name`, which is created if it is not there. Any thread may call it. */
cmill_status cmill_folder_write(const output_folder *folder, const char *name, const void *from,
                                uint64_t size, uint64_t offset, cmill_error *error);

/* Reads back bytes that were written to the file `name`. Any thread may call it. */
cmill_status cmill_folder_read(const output_folder *folder, const char *name, void *to,
                               uint64_t size, uint64_t offset, cmill_error *error);

/* Deletes one of the new files, if it can. */
void cmill_folder_delete(const output_folder *folder, const char *name);

/* Closes the files that are being kept open, after which other machines see what was written. */
cmill_status cmill_folder_flush(const output_folder *folder, cmill_error *error);

/* Waits until what this machine has written to one file is on the disk. */
cmill_status cmill_folder_sync_file(const output_folder *folder, const char *name,
                                    cmill_error *error);

/* Syncs every file and the folder itself, and flushes. Sets *size to the files' total bytes. */
cmill_status cmill_folder_sync(const output_folder *folder, uint64_t *size, cmill_error *error);

/* Puts the new folder, which must have been synced, in the target's place. */
cmill_status cmill_folder_commit(output_folder *folder, cmill_error *error);

/* Deletes the new files, or after a commit the replaced ones, and releases the lock. It is harmless
 * on a zeroed struct. */
void cmill_folder_close(output_folder *folder);

/* Tells a reader that found nothing at `path` whether to try again. Returns true if the folder is
 * there by now, or if a commit that takes two renames has moved it aside. */
bool cmill_folder_may_reappear(const char *path);

#endif
