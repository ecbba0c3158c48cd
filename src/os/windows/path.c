/* Finds the roots of Windows' paths, and follows their links. */
#include "os/path.h"

#include "os/name_calls.h"

#include <ctype.h>
#include <errno.h>

/* A share has two parts after its two separators. A prefix such as \\?\C: has the same shape, and
 * \\?\UNC is followed by the two parts of a share. */
size_t cmill_root_length(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':') return is_separator(path[2]) ? 3 : 2;
    if (!is_separator(path[0])) return 0;
    if (!is_separator(path[1])) return 1;
    const bool has_share_prefix =
        path[2] == '?' && path[3] && _strnicmp(path + 4, "UNC", 3) == 0 && is_separator(path[7]);
    size_t length = has_share_prefix ? 8 : 2;
    for (int part = 0; part < 2; part++) {
        length += strcspn(path + length, PATH_SEPARATORS);
        if (path[length]) length++;
    }
    return length;
}

/* A link that leads nowhere counts as absent. */
bool cmill_follow_links(char target[PATH_CAPACITY], const char *path, bool *names_descriptor) {
    char folder[PATH_CAPACITY], real_folder[PATH_CAPACITY];
    *names_descriptor = false;
    const char *name = cmill_split_path(folder, path);
    /* After a colon would come the name of a hidden stream inside another file. */
    if (!*name || strpbrk(name, "<>:\"|?*")) {
        errno = *name ? EILSEQ : ENOENT;
        return false;
    }
    if (cmill_fs_real_path(target, path)) return true;
    return errno == ENOENT && cmill_fs_real_path(real_folder, folder) &&
           cmill_join_path(target, real_folder, name);
}
