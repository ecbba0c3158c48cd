/* Writes a folder beside its target and then swaps it in. For the target NAME, the hidden folder
 * .NAME.checkmill holds up to three things:
 *
 *   lock   a file that the writer keeps locked
 *   new    the folder that is being written
 *   old    the replaced folder, if the system could not exchange the two in one step
 */
#include "os/output_folder.h"

#include "base/error.h"
#include "os/file_writing.h"
#include "os/folder_listing.h"
#include "os/name_calls.h"
#include "os/new_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* ---- Opening ---- */

/* Works out the target and the paths in the hidden folder. Returns false, with errno set, if it
 * cannot. */
static bool set_paths(output_folder *folder) {
    char trimmed[PATH_CAPACITY];
    size_t length = (size_t)snprintf(trimmed, sizeof trimmed, "%s", folder->path);
    if (length >= sizeof trimmed) {
        errno = ENAMETOOLONG;
        return false;
    }
    while (length > cmill_root_length(trimmed) && is_separator(trimmed[length - 1])) length--;
    trimmed[length] = '\0';
    if (!cmill_fs_real_path(folder->target, trimmed) &&
        (errno != ENOENT || !cmill_resolve_target(folder->target, trimmed)))
        return false;

    const char *name = strrchr(folder->target, '/') + 1;
    char hidden[PATH_CAPACITY];
    if (snprintf(hidden, sizeof hidden, "%.*s.%s.checkmill", (int)(name - folder->target),
                 folder->target, name) >= PATH_CAPACITY) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(folder->hidden, hidden, sizeof hidden);
    return cmill_join_path(folder->fresh, hidden, "new") &&
           cmill_join_path(folder->old, hidden, "old") &&
           cmill_join_path(folder->lock_path, hidden, "lock");
}

static bool is_mount_point(const char *path, const file_facts *facts) {
    if (cmill_fs_is_mount_root(path)) return true;
    /* This test alone would miss a bind mount from the same device. */
    file_facts above;
    return cmill_describe_file(path, "..", &above) &&
           above.identity.device != facts->identity.device;
}

static cmill_status note_entry(void *has_entries, file_handle folder, const char *name,
                               cmill_error *error) {
    (void)folder;
    (void)name;
    (void)error;
    *(bool *)has_entries = true;
    return CMILL_OK;
}

/* Fails unless the target is absent, or is a folder that may be replaced and can be. Sets
 * *has_entries to whether it is a folder that is not empty. */
static cmill_status check_target(const output_folder *folder, bool *has_entries,
                                 cmill_error *error) {
    file_facts facts, current;
    *has_entries = false;
    if (!cmill_fs_describe_target(folder->target, &facts))
        return errno == ENOENT ? CMILL_OK : cmill_fail_errno(error, errno, "create", folder->path);
    if (facts.kind != FILE_KIND_FOLDER)
        return FAIL_EXISTS(error, PATH_FORMAT " is a file; name a new folder", folder->path);
    TRY(cmill_folder_visit(folder->target, note_entry, has_entries, error));
    if (*has_entries) TRY(folder->check_replaceable(folder->target, folder->check_state, error));
    if (cmill_fs_describe_target(".", &current) && same_file(current.identity, facts.identity))
        return FAIL_INPUT(error,
                          PATH_FORMAT " is the current folder, which would be replaced under "
                                      "its user; run this from another",
                          folder->path);
    if (is_mount_point(folder->target, &facts))
        return FAIL_INPUT(error,
                          PATH_FORMAT " is a mount point, which cannot be replaced in one step; "
                                      "name a new folder inside it",
                          folder->path);
    if (*has_entries && !cmill_fs_may_add_to(folder->target))
        return cmill_fail_errno(error, errno, "replace", folder->path);
    if (cmill_fs_folder_is_held(folder->target))
        return FAIL_BUSY(error,
                         PATH_FORMAT
                         " or a file in it is open, here or in another program, so Windows cannot "
                         "replace it; close that, or name another folder",
                         folder->path);
    return CMILL_OK;
}

/* Creates the hidden folder if it is not there, and locks it against other writers. */
static cmill_status take_lock(output_folder *folder, cmill_error *error) {
    file_facts named, held;
    if ((!cmill_fs_make_folder(folder->hidden, NULL) && errno != EEXIST) ||
        !cmill_fs_describe_name(folder->hidden, &named))
        return cmill_fail_errno(error, errno, "create a folder beside", folder->path);
    if (named.kind != FILE_KIND_FOLDER)
        return FAIL_EXISTS(error, PATH_FORMAT " is in the way; move it", folder->hidden);
    folder->lock = cmill_fs_open(folder->lock_path, ACCESS_LOCK_OR_CREATE);
    if (folder->lock < 0) return cmill_fail_errno(error, errno, "create", folder->lock_path);
    /* If the file system has no locks, a second writer cannot be detected, and this one goes on.
     * The locked file must also still be the one at the path, since its last holder may have
     * deleted it just after it was opened here. */
    if ((!cmill_fs_try_lock(folder->lock) && errno == EWOULDBLOCK) ||
        !cmill_fs_describe(folder->lock, &held) ||
        !cmill_fs_describe_target(folder->lock_path, &named) ||
        !same_file(held.identity, named.identity)) {
        cmill_fs_close(folder->lock);
        return FAIL_BUSY(error,
                         "another process is writing " PATH_FORMAT
                         "; wait for it, or name another folder",
                         folder->path);
    }
    folder->is_open = true;
    return CMILL_OK;
}

/* Deletes `fresh` and `old`, after undoing a commit that stopped between its two renames. As long
 * as `fresh` exists, it has not taken the target's place, and `old` is the only copy of the target
 * and is put back. If that fails, both are kept and it returns false. */
static bool recover_and_clear(const output_folder *folder) {
    if (!cmill_path_exists(folder->fresh) && errno == ENOENT)
        cmill_delete_flat_folder(folder->old);
    else if (!cmill_fs_rename(folder->old, folder->target) && errno != ENOENT)
        return false;
    cmill_delete_flat_folder(folder->fresh);
    return true;
}

static cmill_status start(output_folder *folder, const char *path, cmill_error *error) {
    *folder = (output_folder){.path = path, .open_files = cmill_file_cache_create()};
    if (!folder->open_files) return FAIL_MEMORY(error, "a folder");
    return set_paths(folder) ? CMILL_OK : cmill_fail_errno(error, errno, "create", path);
}

cmill_status cmill_folder_open(output_folder *folder, const char *path,
                               replace_check *check_replaceable, const void *state,
                               cmill_error *error) {
    TRY(start(folder, path, error));
    folder->check_replaceable = check_replaceable;
    folder->check_state = state;
    bool has_entries;
    /* Unless an earlier run has left something to recover, the target is checked before anything is
     * created, so that a refusal changes nothing on the disk. */
    if (!cmill_path_exists(folder->hidden)) TRY(check_target(folder, &has_entries, error));
    TRY(take_lock(folder, error));
    /* Without an exchange, the commit needs the name `old`. */
    if (!recover_and_clear(folder) || (!CAN_RENAME_OPEN_FOLDERS && cmill_path_exists(folder->old)))
        return FAIL_EXISTS(error,
                           PATH_FORMAT " is what an interrupted run moved aside, and its place "
                                       "is taken; move it or delete it",
                           folder->old);
    TRY(check_target(folder, &has_entries, error));
    if (!cmill_fs_make_folder(folder->fresh, folder->target))
        return errno == EEXIST
                   ? FAIL_EXISTS(error, PATH_FORMAT " is in the way; move it", folder->fresh)
                   : cmill_fail_errno(error, errno, "create", folder->fresh);
    return CMILL_OK;
}

cmill_status cmill_folder_mark(const output_folder *folder, uint64_t mark, cmill_error *error) {
    TRY(cmill_write_at(folder->lock, folder->lock_path, &mark, sizeof mark, 0, error));
    return cmill_fs_sync(folder->lock) ? CMILL_OK
                                       : cmill_fail_errno(error, errno, "write", folder->lock_path);
}

cmill_status cmill_folder_join(output_folder *folder, const char *path, uint64_t mark,
                               cmill_error *error) {
    TRY(start(folder, path, error));
    input_file lock;
    uint64_t found = 0;
    if (cmill_input_open(&lock, folder->lock_path, NULL) == CMILL_OK) {
        cmill_input_read(&lock, &found, sizeof found, 0, NULL);
        cmill_input_close(&lock);
    }
    return found == mark ? CMILL_OK : FAIL_UNSHARED(error, path);
}

/* ---- Files ---- */

typedef struct {
    file_cache *cache;
    file_handle descriptor;
    char shown[PATH_CAPACITY]; /* the path that it will have after the commit, for messages */
} folder_file;

static cmill_status open_file(folder_file *file, const output_folder *folder, const char *name,
                              file_access access, cmill_error *error) {
    char path[PATH_CAPACITY];
    file->cache = folder->open_files;
    const bool fits = cmill_join_path(file->shown, folder->path, name) &&
                      cmill_join_path(path, folder->fresh, name);
    const int code =
        fits ? cmill_file_cache_take(file->cache, path, access, &file->descriptor) : ENAMETOOLONG;
    if (code == 0) return CMILL_OK;
    cmill_fail_errno(error, code, "write", file->shown);
    /* The user did not choose this path, so the failure is never CMILL_ERROR_INPUT. */
    return CMILL_ERROR_IO;
}

/* Gives the file back to the cache, and returns `status`. */
static cmill_status close_file(folder_file *file, cmill_status status) {
    cmill_file_cache_give(file->cache, file->descriptor);
    return status;
}

cmill_status cmill_folder_reserve(const output_folder *folder, const char *name, uint64_t size,
                                  cmill_error *error) {
    folder_file file;
    TRY(open_file(&file, folder, name, ACCESS_WRITE_OR_CREATE, error));
    return close_file(&file, cmill_reserve_room(file.descriptor, file.shown, size, error));
}

cmill_status cmill_folder_write(const output_folder *folder, const char *name, const void *from,
                                uint64_t size, uint64_t offset, cmill_error *error) {
    folder_file file;
    TRY(open_file(&file, folder, name, ACCESS_WRITE_OR_CREATE, error));
    const cmill_status status =
        cmill_write_at(file.descriptor, file.shown, from, size, offset, error);
    cmill_write_behind(file.descriptor, size, offset);
    return close_file(&file, status);
}

cmill_status cmill_folder_read(const output_folder *folder, const char *name, void *to,
                               uint64_t size, uint64_t offset, cmill_error *error) {
    folder_file file;
    TRY(open_file(&file, folder, name, ACCESS_READ, error));
    const input_file input = {.path = file.shown, .descriptor = file.descriptor};
    return close_file(&file, cmill_input_read(&input, to, size, offset, error));
}

void cmill_folder_delete(const output_folder *folder, const char *name) {
    char path[PATH_CAPACITY];
    if (cmill_join_path(path, folder->fresh, name)) cmill_fs_delete(path);
}

cmill_status cmill_folder_flush(const output_folder *folder, cmill_error *error) {
    const int failure = cmill_file_cache_flush(folder->open_files);
    if (!failure) return CMILL_OK;
    cmill_fail_errno(error, failure, "write in", folder->path);
    return CMILL_ERROR_IO;
}

/* ---- Committing ---- */

cmill_status cmill_folder_sync_file(const output_folder *folder, const char *name,
                                    cmill_error *error) {
    folder_file file;
    TRY(open_file(&file, folder, name, ACCESS_WRITE, error));
    return close_file(&file, cmill_fs_sync(file.descriptor)
                                 ? CMILL_OK
                                 : cmill_fail_errno(error, errno, "write", file.shown));
}

typedef struct {
    const output_folder *folder;
    uint64_t size;
} folder_sync;

static cmill_status sync_entry(void *state, file_handle parent, const char *name,
                               cmill_error *error) {
    folder_sync *sync = state;
    TRY(cmill_folder_sync_file(sync->folder, name, error));
    file_facts facts;
    if (cmill_folder_describe_entry(parent, name, &facts)) sync->size += facts.size;
    return CMILL_OK;
}

cmill_status cmill_folder_sync(const output_folder *folder, uint64_t *size, cmill_error *error) {
    folder_sync sync = {folder, 0};
    TRY(cmill_folder_visit(folder->fresh, sync_entry, &sync, error));
    *size = sync.size;
    (void)cmill_fs_sync_folder(folder->fresh);
    return cmill_folder_flush(folder, error);
}

/* Returns false, with errno set, if the new folder did not take the target's place. */
static bool put_in_place(const output_folder *folder, bool target_has_entries) {
    if (target_has_entries) {
        if (cmill_fs_exchange(folder->fresh, folder->target)) return true;
        /* Windows and NFS cannot exchange, so the target is moved aside first. */
        if (!cmill_fs_rename(folder->target, folder->old)) return false;
    }
    return cmill_fs_rename(folder->fresh, folder->target);
}

cmill_status cmill_folder_commit(output_folder *folder, cmill_error *error) {
    bool has_entries;
    TRY(check_target(folder, &has_entries, error));
    if (!put_in_place(folder, has_entries))
        return cmill_fail_errno(error, errno, "create", folder->path);
    cmill_sync_folder_of(folder->target);
    return CMILL_OK;
}

bool cmill_folder_may_reappear(const char *path) {
    output_folder folder = {.path = path};
    /* `old` is deleted only after the target is back, so looking in this order cannot miss both. */
    return (set_paths(&folder) && cmill_path_exists(folder.old)) || cmill_path_exists(path);
}

void cmill_folder_close(output_folder *folder) {
    cmill_file_cache_destroy(folder->open_files);
    folder->open_files = NULL;
    if (!folder->is_open) return;
    recover_and_clear(folder);
    cmill_fs_delete(folder->lock_path);
    cmill_fs_close(folder->lock);
    cmill_fs_delete_folder(folder->hidden);
    folder->is_open = false;
}
