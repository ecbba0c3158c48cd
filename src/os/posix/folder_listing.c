/* Lists the entries of a folder with readdir. */
#include "os/folder_listing.h"

#include "os/posix/stat_facts.h"
#include "os/system_error.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

cmill_status cmill_folder_visit(const char *path, entry_visitor *visit, void *state,
                                cmill_error *error) {
    DIR *listing = opendir(path);
    if (!listing) return cmill_fail_errno(error, errno, "read", path);
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK) {
        errno = 0; /* Only errno tells a failure of readdir from the end of the folder. */
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            if (errno) status = cmill_fail_errno(error, errno, "read", path);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(state, dirfd(listing), entry->d_name, error);
    }
    closedir(listing);
    return status;
}

bool cmill_folder_describe_entry(file_handle folder, const char *name, file_facts *facts) {
    struct stat found;
    return take_facts(facts, fstatat(folder, name, &found, 0), &found);
}
