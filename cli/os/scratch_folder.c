/* Creates and deletes temporary folders on POSIX systems. */
#include "os/scratch_folder.h"

#include "os/folder_listing.h"
#include "os/system_error.h"
#include "os/temporary_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

cmill_status create_scratch_folder(char path[PATH_CAPACITY], cmill_error *error) {
    const char *parent = cmill_temporary_folder(NULL);
    if (cmill_join_path(path, parent, "checkmill-XXXXXX") && mkdtemp(path)) return CMILL_OK;
    return cmill_fail_errno(error, errno, "create a temporary folder in", parent);
}

static cmill_status delete_file(void *folder_path, file_handle folder, const char *name,
                                cmill_error *error) {
    (void)folder;
    (void)error;
    char path[PATH_CAPACITY];
    if (cmill_join_path(path, folder_path, name)) unlink(path);
    return CMILL_OK;
}

void delete_scratch_folder(const char *path) {
    char own_path[PATH_CAPACITY];
    snprintf(own_path, sizeof own_path, "%s", path);
    (void)cmill_folder_visit(path, delete_file, own_path, NULL);
    rmdir(path);
}
