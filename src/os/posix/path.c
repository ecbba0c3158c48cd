/* Finds the roots of POSIX paths, and follows their symbolic links. */
#include "os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Linux itself gives up on a path after following this many links. */
enum { MAX_LINKS = 40 };

size_t cmill_root_length(const char *path) {
    return *path == '/';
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
