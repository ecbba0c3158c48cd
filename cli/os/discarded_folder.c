/* Renames and deletes folders. */
#include "os/discarded_folder.h"

#include "os/clock.h"
#include "os/file_lookup.h"
#include "os/name_calls.h"
#include "os/new_file.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#define PREFIX ".checkmill-deleted-"

cmill_status discard_folder(const char *parent, const char *name, cmill_error *error) {
    static atomic_uint count;
    char hidden_name[sizeof PREFIX + 16], path[PATH_CAPACITY], hidden[PATH_CAPACITY];
    snprintf(hidden_name, sizeof hidden_name, PREFIX "%016" PRIx64,
             fresh_seed() + atomic_fetch_add(&count, 1));
    if (!cmill_join_path(path, parent, name) || !cmill_join_path(hidden, parent, hidden_name) ||
        !cmill_fs_rename(path, hidden))
        return cmill_fail_errno(error, errno, "delete", name);
    return cmill_sync_names(parent, error);
}

static cmill_status delete_one(void *parent, const char *name) {
    char path[PATH_CAPACITY];
    /* The first call deletes a link, and fails for a real folder. */
    if (cmill_join_path(path, parent, name) && !cmill_fs_delete(path))
        cmill_delete_flat_folder(path);
    return CMILL_OK;
}

void delete_discarded_folders(const char *parent) {
    char own_path[PATH_CAPACITY];
    snprintf(own_path, sizeof own_path, "%s", parent);
    (void)visit_matching_names(parent, PREFIX "*", delete_one, own_path, NULL);
}
