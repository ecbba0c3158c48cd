/* A folder of files that appears whole or not at all.
 *
 * The files are written in a hidden folder beside the target, which is locked against a second
 * writer. What a killed process leaves there is cleared away by the next.
 */
#ifndef CMILL_OS_OUTPUT_FOLDER_H
#define CMILL_OS_OUTPUT_FOLDER_H

#include "os/file_cache.h"
#include "os/output_file.h"

/* Fails unless the folder at `path`, which is not empty, may be deleted with its files. */
typedef cmill_status replace_check(const char *path, const void *state, cmill_error *error);

typedef struct {
    const char *path; /* the caller's, for messages; it must outlive this */
    replace_check *check_replaceable;
    const void *check_state;

    file_cache *open_files;
    bool is_open; /* and locked: not if it was joined */
    file_handle lock;
    char target[PATH_CAPACITY]; /* `path` with its links resolved */
    char work[PATH_CAPACITY];   /* the hidden folder. It holds these three: */
    char fresh[PATH_CAPACITY], old[PATH_CAPACITY], lock_path[PATH_CAPACITY];
} output_folder;

/* The judge is asked now and again at the commit. Close the folder even if this fails. */
cmill_status cmill_folder_open(output_folder *folder, const char *path,
                               replace_check *check_replaceable, const void *state,
                               cmill_error *error);

/* Lets other processes write files too. The opener leaves a mark that is not 0, and the others
 * join with it, which shows that they see the same folder. They do not commit it. */
cmill_status cmill_folder_mark(const output_folder *folder, uint64_t mark, cmill_error *error);
cmill_status cmill_folder_join(output_folder *folder, const char *path, uint64_t mark,
                               cmill_error *error);

/* Makes a file and claims its room on the disk, so that a lack of it shows before the work. */
cmill_status cmill_folder_reserve(const output_folder *folder, const char *name, uint64_t size,
                                  cmill_error *error);

/* From any thread. The file is made if it is not there. */
cmill_status cmill_folder_write(const output_folder *folder, const char *name, const void *from,
                                uint64_t size, uint64_t offset, cmill_error *error);
cmill_status cmill_folder_read(const output_folder *folder, const char *name, void *to,
                               uint64_t size, uint64_t offset, cmill_error *error);

void cmill_folder_delete(const output_folder *folder, const char *name);

/* Closes the files, after which other machines see what was written. */
cmill_status cmill_folder_flush(const output_folder *folder, cmill_error *error);

/* These put what this machine has written on disk: of one file, or of all, whose size is *size. */
cmill_status cmill_folder_sync_file(const output_folder *folder, const char *name,
                                    cmill_error *error);
cmill_status cmill_folder_sync(const output_folder *folder, uint64_t *size, cmill_error *error);

/* Puts a synced folder in the target's place. */
cmill_status cmill_folder_commit(output_folder *folder, cmill_error *error);

/* Deletes the new files, or after a commit the old. Harmless on a zeroed struct. */
void cmill_folder_close(output_folder *folder);

/* For a reader that found nothing at `path`. True if the folder is there now, or if a commit that
 * takes two renames has moved it aside. */
bool cmill_folder_may_reappear(const char *path);

#endif
