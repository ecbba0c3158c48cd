/* Joins, splits, resolves and compares paths. */
#include "os/path.h"

#include "os/name_calls.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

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
    const char *const root_end = path + cmill_root_length(path);
    const char *name = path + strlen(path);
    while (name > root_end && !is_separator(name[-1])) name--;
    /* A root keeps its separator. */
    const int length = (int)(name - path) - (name > root_end);
    snprintf(folder, PATH_CAPACITY, "%.*s", length ? length : 1, length ? path : ".");
    return name;
}

bool cmill_resolve_target(char target[PATH_CAPACITY], const char *path) {
    bool names_descriptor;
    return cmill_follow_links(target, path, &names_descriptor);
}

bool cmill_path_exists(const char *path) {
    file_facts facts;
    return cmill_fs_describe_target(path, &facts);
}

/* Returns whether `file` is a regular file and `path` leads to it. */
static bool leads_to(const char *path, const file_facts *file) {
    file_facts facts;
    return file->kind == FILE_KIND_REGULAR && cmill_fs_describe_target(path, &facts) &&
           same_file(facts.identity, file->identity);
}

bool cmill_path_is_open_as(const char *path, standard_stream stream) {
    file_facts facts;
    return cmill_fs_describe(cmill_fs_standard_handle(stream), &facts) && leads_to(path, &facts);
}

bool cmill_paths_are_one_file(const char *path, const char *other) {
    file_facts facts;
    return cmill_fs_describe_target(other, &facts) && leads_to(path, &facts);
}
