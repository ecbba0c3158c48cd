/* Joins, splits, resolves and compares POSIX paths. */
#include "os/path.h"

#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux itself gives up on a path after following this many links. */
enum { MAX_LINKS = 40 };

bool cmill_join_path(char path[PATH_CAPACITY], const char *folder, const char *name) {
    if (snprintf(path, PATH_CAPACITY, "%s/%s", folder, name) < PATH_CAPACITY) return true;
    errno = ENAMETOOLONG;
    return false;
}

cmill_status cmill_check_path_room(const char *folder, size_t name_size, cmill_error *error) {
    if (strlen(folder) + name_size < PATH_CAPACITY) return CMILL_OK;
    return cmill_fail_errno(error, ENAMETOOLONG, "open", folder);
}

const char *cmill_split_path(char folder[PATH_CAPACITY], const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) {
        snprintf(folder, PATH_CAPACITY, ".");
        return path;
    }
    const int length = slash == path ? 1 : (int)(slash - path); /* The root keeps its slash. */
    snprintf(folder, PATH_CAPACITY, "%.*s", length, path);
    return slash + 1;
}

/* Returns whether this is a folder such as /proc/123/fd, which has a link for each open file of a
 * process. Linux's /dev/fd and /dev/stdout lead there. */
static bool lists_descriptors(const char *folder) {
    return strncmp(folder, "/proc/", strlen("/proc/")) == 0 &&
           strcmp(strrchr(folder, '/'), "/fd") == 0;
}

bool cmill_follow_links(char target[PATH_CAPACITY], const char *path, bool *names_descriptor) {
    char folder[PATH_CAPACITY], real_folder[PATH_CAPACITY], link[PATH_CAPACITY],
        next[PATH_CAPACITY];
    *names_descriptor = false;
    /* realpath cannot be given the whole path, since it fails unless the last part exists. */
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        const char *name = cmill_split_path(folder, path);
        if (!*name) {
            errno = ENOENT;
            return false;
        }
        if (!realpath(folder, real_folder) || !cmill_join_path(target, real_folder, name))
            return false;
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        if (lists_descriptors(real_folder)) *names_descriptor = true;
        if (!cmill_join_path(next, link[0] == '/' ? "" : real_folder, link)) return false;
        path = next;
    }
    errno = ELOOP;
    return false;
}

bool cmill_resolve_target(char target[PATH_CAPACITY], const char *path) {
    bool names_descriptor;
    return cmill_follow_links(target, path, &names_descriptor);
}

/* Returns whether `file` is a regular file and `path` leads to it. */
static bool leads_to(const char *path, const struct stat *file) {
    struct stat facts;
    return S_ISREG(file->st_mode) && stat(path, &facts) == 0 && facts.st_dev == file->st_dev &&
           facts.st_ino == file->st_ino;
}

bool cmill_path_is_open_as(const char *path, standard_stream stream) {
    struct stat facts;
    return fstat((int)stream, &facts) == 0 && leads_to(path, &facts);
}

bool cmill_paths_are_one_file(const char *path, const char *other) {
    struct stat facts;
    return stat(other, &facts) == 0 && leads_to(path, &facts);
}
