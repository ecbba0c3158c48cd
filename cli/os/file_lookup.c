/* Examines paths, lists folders and looks up users, on POSIX systems. */
#include "os/file_lookup.h"

#include "os/system_error.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static file_kind kind_of(mode_t mode) {
    if (S_ISREG(mode)) return FILE_KIND_REGULAR;
    if (S_ISDIR(mode)) return FILE_KIND_FOLDER;
    return S_ISLNK(mode) ? FILE_KIND_LINK : FILE_KIND_OTHER;
}

int examine_name(const char *path, file_kind *kind) {
    struct stat facts;
    if (lstat(path, &facts) != 0) return errno;
    *kind = kind_of(facts.st_mode);
    return 0;
}

int examine_target(const char *path, file_kind *kind) {
    struct stat facts;
    if (stat(path, &facts) != 0) return errno;
    *kind = kind_of(facts.st_mode);
    return 0;
}

int check_readable(const char *path) {
    return access(path, R_OK) == 0 ? 0 : errno;
}

cmill_status visit_matching_names(const char *folder, const char *pattern, name_visitor *visit,
                                  void *state, cmill_error *error) {
    DIR *listing = opendir(folder);
    if (!listing) return cmill_fail_errno(error, errno, "list", folder);
    cmill_status status = CMILL_OK;
    while (status == CMILL_OK) {
        errno = 0; /* Only errno tells a failure from the end of the folder. */
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            if (errno) status = cmill_fail_errno(error, errno, "list", folder);
            break;
        }
        const char *name = entry->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            fnmatch(pattern, name, FNM_PERIOD) == 0)
            status = visit(state, name);
    }
    closedir(listing);
    return status;
}

const char *home_folder(const char *user) {
    const char *from_environment = getenv("HOME");
    if (!*user && from_environment && *from_environment) return from_environment;
    const struct passwd *entry = *user ? getpwnam(user) : getpwuid(getuid());
    return entry ? entry->pw_dir : NULL;
}
