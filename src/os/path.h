/* Joins and splits paths, follows their links, and finds out whether two lead to the same file. */
#ifndef CMILL_OS_PATH_H
#define CMILL_OS_PATH_H

#include "checkmill/core.h"
#include "os/file_calls.h"
#include "os/path_limits.h"

#include <string.h>

static inline bool is_separator(char character) {
    return character && strchr(PATH_SEPARATORS, character);
}

/* Returns the length of the root that `path` starts with, or 0 if it has none. The root is "/", or
 * on Windows also a drive or a share, such as "C:/", "C:" or "//server/share/". */
size_t cmill_root_length(const char *path);

/* Writes the path of `name` in `folder`. Returns false, with errno set, if that is too long. */
bool cmill_join_path(char path[PATH_CAPACITY], const char *folder, const char *name);

/* Fails, as opening such a file would, unless the path of a file in `folder` has room for a name
 * that takes `name_size` bytes with its terminator. */
cmill_status cmill_check_path_room(const char *folder, size_t name_size, cmill_error *error);

/* Copies the folder part of `path`, or "." if it has none, and returns the rest. */
const char *cmill_split_path(char folder[PATH_CAPACITY], const char *path);

/* Follows the symbolic links of `path`, and writes the absolute path at which they end. There need
 * not be a file there, but its folder must exist. Returns false, with errno set, if it fails. */
bool cmill_resolve_target(char target[PATH_CAPACITY], const char *path);

/* Works like cmill_resolve_target. It also sets *names_descriptor to whether one of the links stood
 * for an open file, as /dev/stdout and /dev/fd/3 do. */
bool cmill_follow_links(char target[PATH_CAPACITY], const char *path, bool *names_descriptor);

/* Returns whether `path` leads to anything. If not, errno says why. */
bool cmill_path_exists(const char *path);

/* Returns whether `path` leads to a regular file that `stream` has been redirected to or from. */
bool cmill_path_is_open_as(const char *path, standard_stream stream);

/* Returns whether both paths lead to the same regular file. */
bool cmill_paths_are_one_file(const char *path, const char *other);

#endif
