/* Examines paths, and lists the names that match a wildcard. */
#include "os/file_lookup.h"

#include "os/folder_listing.h"
#include "os/name_calls.h"

#include <errno.h>

int examine_name(const char *path, file_kind *kind) {
    file_facts facts;
    if (!cmill_fs_describe_name(path, &facts)) return errno;
    *kind = facts.kind;
    return 0;
}

int examine_target(const char *path, file_kind *kind) {
    file_facts facts;
    if (!cmill_fs_describe_target(path, &facts)) return errno;
    *kind = facts.kind;
    return 0;
}

int check_readable(const char *path) {
    return cmill_fs_may_read(path) ? 0 : errno;
}

typedef struct {
    const char *pattern;
    name_visitor *visit;
    void *state;
} name_search;

static cmill_status visit_if_matching(void *state, file_handle folder, const char *name,
                                      cmill_error *error) {
    (void)folder;
    (void)error;
    const name_search *search = state;
    return name_matches(search->pattern, name) ? search->visit(search->state, name) : CMILL_OK;
}

cmill_status visit_matching_names(const char *folder, const char *pattern, name_visitor *visit,
                                  void *state, cmill_error *error) {
    return cmill_folder_visit(folder, visit_if_matching, &(name_search){pattern, visit, state},
                              error);
}
