/* Writes a file without a name or under a hidden one in its target's folder, and commits it by
 * renaming it over the target. The target is the path with its links resolved, since renaming over
 * a link would replace the link. */
#include "os/output_file.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/file_calls.h"
#include "os/file_writing.h"
#include "os/folder_listing.h"
#include "os/name_calls.h"
#include "os/output_guard.h"
#include "os/system_error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAMING_TRIES = 100 };

/* Tries random hidden names beside the file's target until `claim` gets one. If none can be had, it
 * returns false with errno set, and leaves `name` empty. */
static bool take_hidden_name(output_file *file, char name[PATH_CAPACITY],
                             bool (*claim)(output_file *file, const char *name)) {
    char folder[PATH_CAPACITY], leaf[64];
    cmill_split_path(folder, file->target);
    uint64_t seed = fresh_seed();
    for (int tries = 0; tries < MAX_NAMING_TRIES; tries++) {
        snprintf(leaf, sizeof leaf, ".checkmill-%016" PRIx64, next_random(&seed));
        if (!cmill_join_path(name, folder, leaf)) break;
        if (claim(file, name)) return true;
        if (errno != EEXIST) break;
    }
    name[0] = '\0';
    return false;
}

/* Returns the file whose permissions the new one takes over, or NULL. */
static const char *model_of(const output_file *file) {
    return file->replaces ? file->target : NULL;
}

/* Gives the new file this name. If the file is not open yet, it is created under the name. */
static bool name_new_file(output_file *file, const char *name) {
    if (file->descriptor >= 0) return cmill_fs_give_name(file->descriptor, name);
    file->descriptor = cmill_fs_create(name, model_of(file));
    return file->descriptor >= 0;
}

/* Gives the file that will be replaced a second name, so that it can be put back. */
static bool name_old_file(output_file *file, const char *name) {
    return cmill_fs_link(file->target, name);
}

static bool take_temporary_name(output_file *file) {
    return take_hidden_name(file, file->temporary, name_new_file);
}

/* Creates the new file: without a name where the system can, and otherwise under a hidden one. */
static bool create(output_file *file) {
    char folder[PATH_CAPACITY];
    cmill_split_path(folder, file->target);
    file->descriptor = cmill_fs_create_unnamed(folder, model_of(file));
    return file->descriptor >= 0 || take_temporary_name(file);
}

/* Opens a target that is not a regular file. Only a device such as /dev/null is accepted. */
static cmill_status open_device(output_file *file, file_kind kind, cmill_error *error) {
    file->descriptor = cmill_fs_open_device(file->path);
    file->is_open = file->is_device = file->descriptor >= 0;
    if (file->is_open) return CMILL_OK;
    if (errno != ESPIPE) return cmill_fail_errno(error, errno, "write", file->path);
    return FAIL_INPUT(error, "cannot write " PATH_FORMAT ": it is a %s; name a regular file",
                      file->path, kind == FILE_KIND_FOLDER ? "folder" : "pipe or device");
}

cmill_status cmill_output_open(output_file *file, const char *path, cmill_error *error) {
    *file = (output_file){.path = path, .descriptor = NO_FILE};
    file_facts facts;
    if (cmill_fs_describe_target(path, &facts)) {
        if (facts.kind != FILE_KIND_REGULAR) return open_device(file, facts.kind, error);
        file->replaces = true;
        file->replaced = facts.identity;
    } else if (errno != ENOENT) {
        return cmill_fail_errno(error, errno, "create", path);
    }
    bool names_descriptor;
    if (!cmill_follow_links(file->target, path, &names_descriptor))
        return cmill_fail_errno(error, errno, "create", path);
    TRY(cmill_output_guard(path, file->target, names_descriptor, error));
    if (file->replaces && !cmill_fs_may_replace(path))
        return cmill_fail_errno(error, errno, "replace", path);
    if (!create(file)) return cmill_fail_errno(error, errno, "create", path);
    file->is_open = true;
    return CMILL_OK;
}

cmill_status cmill_output_check_not_input(const output_file *file, file_identity input,
                                          cmill_error *error) {
    if (!file->replaces || !same_file(file->replaced, input)) return CMILL_OK;
    return FAIL_EXISTS(error, PATH_FORMAT " is both an input and an output; write to another file",
                       file->path);
}

typedef struct {
    const char *folder, *prefix;
} shared_files;

/* Deletes a shared file with the prefix if a killed process has left it. A shared file is locked
 * for as long as its opener lives, so one that can be locked has been abandoned. */
static cmill_status delete_if_abandoned(void *state, file_handle folder, const char *name,
                                        cmill_error *error) {
    (void)folder;
    (void)error;
    const shared_files *files = state;
    char path[PATH_CAPACITY];
    if (strncmp(name, files->prefix, strlen(files->prefix)) != 0 ||
        !cmill_join_path(path, files->folder, name))
        return CMILL_OK;
    const file_handle file = cmill_fs_open(path, ACCESS_LOCK);
    if (file < 0) return CMILL_OK;
    if (cmill_fs_try_lock(file)) cmill_fs_delete(path);
    cmill_fs_close(file);
    return CMILL_OK;
}

/* The hidden name starts with a hash of the target's name. By that prefix, the next run finds what
 * a killed run has left. */
cmill_status cmill_output_share(output_file *file, uint64_t size, char name[HIDDEN_NAME_SIZE],
                                cmill_error *error) {
    if (file->is_device) return CMILL_OK;
    char folder[PATH_CAPACITY], shared[PATH_CAPACITY];
    const char *leaf = cmill_split_path(folder, file->target);
    const size_t used = (size_t)snprintf(name, HIDDEN_NAME_SIZE, ".checkmill-%08x-",
                                         (unsigned)mix_bytes(0, leaf, strlen(leaf)));
    cmill_folder_visit(folder, delete_if_abandoned, &(shared_files){folder, name}, NULL);
    snprintf(name + used, HIDDEN_NAME_SIZE - used, "%08x", (unsigned)fresh_seed());
    /* On a file system where locking fails, delete_if_abandoned deletes nothing either. */
    (void)cmill_fs_try_lock(file->descriptor);
    TRY(cmill_reserve_room(file->descriptor, file->path, size, error));
    if (!cmill_join_path(shared, folder, name))
        return cmill_fail_errno(error, errno, "create", file->path);
    const bool is_named =
        file->temporary[0] ? cmill_fs_rename(file->temporary, shared) : name_new_file(file, shared);
    if (!is_named) return cmill_fail_errno(error, errno, "create", file->path);
    memcpy(file->temporary, shared, sizeof shared);
    return cmill_output_sync(file, error);
}

cmill_status cmill_output_join(output_file *file, const char *path, const char *name,
                               cmill_error *error) {
    if (!*name) return cmill_output_open(file, path, error); /* A device has no hidden name. */
    *file = (output_file){.path = path, .descriptor = NO_FILE};
    char folder[PATH_CAPACITY], hidden[PATH_CAPACITY];
    if (cmill_resolve_target(file->target, path)) {
        cmill_split_path(folder, file->target);
        if (cmill_join_path(hidden, folder, name))
            file->descriptor = cmill_fs_open(hidden, ACCESS_WRITE);
    }
    file->is_open = file->descriptor >= 0;
    if (file->is_open) return CMILL_OK;
    return errno == ENOENT ? FAIL_UNSHARED(error, path)
                           : cmill_fail_errno(error, errno, "write", path);
}

cmill_status cmill_output_sync(const output_file *file, cmill_error *error) {
    if (file->is_device || cmill_fs_sync(file->descriptor)) return CMILL_OK;
    return cmill_fail_errno(error, errno, "write", file->path);
}

cmill_status cmill_output_write(const output_file *file, const void *from, uint64_t size,
                                uint64_t offset, cmill_error *error) {
    TRY(cmill_write_at(file->descriptor, file->path, from, size, offset, error));
    cmill_write_behind(file->descriptor, size, offset);
    return CMILL_OK;
}

/* Undoes the commit of one file. If it cannot, it adds to `error` that the new file stays. That
 * happens on a file system without hard links, where a replaced file has no backup. */
static void undo_commit(output_file *file, cmill_error *error) {
    /* Not every file system of Windows can replace a file that is open. */
    cmill_fs_close(file->descriptor);
    file->descriptor = NO_FILE;
    bool is_undone = file->is_device;
    if (file->backup[0])
        is_undone = cmill_fs_rename(file->backup, file->target);
    else if (!file->replaces && !file->is_device)
        is_undone = cmill_fs_delete(file->target);
    if (!is_undone && error)
        cmill_error_reword(error, PATH_FORMAT " is complete and has been written, but then: %s",
                           file->path, error->message);
    /* If the renaming failed, the backup is all that is left of the old file, and closing must not
     * delete it. */
    file->backup[0] = '\0';
}

cmill_status cmill_outputs_commit(output_file *files, size_t count, cmill_error *error) {
    output_file *const end = files + count;
    for (output_file *file = files; file < end; file++) TRY(cmill_output_sync(file, error));
    for (output_file *file = files; file < end; file++)
        if (!file->is_device && !file->temporary[0] && !take_temporary_name(file))
            return cmill_fail_errno(error, errno, "create", file->path);
    for (output_file *file = files; file < end; file++) {
        /* The last file needs no backup, since nothing can fail after it has been renamed. */
        if (file->replaces && file + 1 < end) take_hidden_name(file, file->backup, name_old_file);
        if (!file->is_device && !cmill_fs_rename(file->temporary, file->target)) {
            const cmill_status status = cmill_fail_errno(error, errno, "create", file->path);
            for (size_t done = (size_t)(file - files); done > 0; done--)
                undo_commit(&files[done - 1], error);
            return status;
        }
        file->temporary[0] = '\0';
    }
    for (output_file *file = files; file < end; file++)
        if (!file->is_device) cmill_sync_folder_of(file->target);
    return CMILL_OK;
}

void cmill_output_close(output_file *file) {
    if (!file->is_open) return;
    if (file->descriptor >= 0) cmill_fs_close(file->descriptor);
    if (file->temporary[0]) cmill_fs_delete(file->temporary);
    if (file->backup[0]) cmill_fs_delete(file->backup);
    file->is_open = false;
}
