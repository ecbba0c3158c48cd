/* Creates, writes and syncs files and folders. */
#include "os/new_file.h"

#include "base/error.h"
#include "os/file_calls.h"
#include "os/file_writing.h"
#include "os/folder_listing.h"
#include "os/name_calls.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>
#include <string.h>

cmill_status cmill_new_file_open(input_file *file, const char *path, cmill_error *error) {
    *file = (input_file){.path = path, .descriptor = cmill_fs_create(path, NULL)};
    return file->descriptor >= 0 ? CMILL_OK : cmill_fail_errno(error, errno, "create", path);
}

cmill_status cmill_new_file_reserve(const input_file *file, uint64_t size, cmill_error *error) {
    return cmill_reserve_room(file->descriptor, file->path, size, error);
}

cmill_status cmill_new_file_write(const input_file *file, const void *from, uint64_t size,
                                  uint64_t offset, cmill_error *error) {
    TRY(cmill_write_at(file->descriptor, file->path, from, size, offset, error));
    cmill_write_behind(file->descriptor, size, offset);
    return CMILL_OK;
}

cmill_status cmill_new_file_sync(const input_file *file, cmill_error *error) {
    if (cmill_fs_sync_fully(file->descriptor)) return CMILL_OK;
    return cmill_fail_errno(error, errno, "write", file->path);
}

cmill_status cmill_sync_names(const char *folder, cmill_error *error) {
    return cmill_fs_sync_folder(folder) ? CMILL_OK
                                        : cmill_fail_errno(error, errno, "write", folder);
}

void cmill_delete_file(const char *folder, const char *name) {
    char path[PATH_CAPACITY];
    if (cmill_join_path(path, folder, name)) cmill_fs_delete(path);
}

static cmill_status delete_entry(void *state, file_handle folder, const char *name,
                                 cmill_error *error) {
    (void)folder;
    (void)error;
    const char *const *path = state;
    cmill_delete_file(*path, name);
    return CMILL_OK;
}

void cmill_delete_flat_folder(const char *path) {
    file_facts facts;
    if (!cmill_fs_describe_name(path, &facts) || facts.kind != FILE_KIND_FOLDER) return;
    cmill_folder_visit(path, delete_entry, &path, NULL);
    cmill_fs_delete_folder(path);
}

cmill_status cmill_make_folders(const char *path, cmill_error *error) {
    char part[PATH_CAPACITY];
    const size_t length = strlen(path);
    if (length >= sizeof part) return cmill_fail_errno(error, ENAMETOOLONG, "create", path);
    for (size_t end = cmill_root_length(path) + 1; end <= length; end++) {
        if (end < length && !is_separator(path[end])) continue;
        memcpy(part, path, end);
        part[end] = '\0';
        if (cmill_path_exists(part)) continue;
        if (!cmill_fs_make_folder(part, NULL) && errno != EEXIST)
            return cmill_fail_errno(error, errno, "create", part);
        cmill_sync_folder_of(part);
    }
    return CMILL_OK;
}

bool cmill_folder_is_writable(const char *folder) {
    return cmill_fs_may_add_to(folder);
}

bool cmill_describe_file(const char *folder, const char *name, file_facts *facts) {
    char path[PATH_CAPACITY];
    return cmill_join_path(path, folder, name) && cmill_fs_describe_target(path, facts);
}
