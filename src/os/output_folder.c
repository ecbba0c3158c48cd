/* Writes a folder beside its target and then swaps it in. For the target NAME, the hidden folder
 * .NAME.checkmill holds up to three things:
 *
 *   lock   a file that the writer keeps locked
 *   new    the folder that is being written
 *   old    the replaced folder, if the system could not exchange the two in one step
 */
#define _GNU_SOURCE /* renameat2, statx */
#include "os/output_folder.h"

#include "base/error.h"
#include "os/folder_listing.h"
#include "os/posix_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static cmill_status delete_entry(void *state, file_handle folder, const char *name,
                                 cmill_error *error) {
    (void)state;
    (void)error;
    unlinkat(folder, name, 0);
    return CMILL_OK;
}

/* Deletes a folder and its files. It follows no link, and leaves a folder that has subfolders. */
static void delete_folder(const char *path) {
    struct stat facts;
    if (lstat(path, &facts) != 0 || !S_ISDIR(facts.st_mode)) return;
    cmill_folder_visit(path, delete_entry, NULL, NULL);
    rmdir(path);
}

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
    while (length > 1 && trimmed[length - 1] == '/') length--;
    trimmed[length] = '\0';
    if (!realpath(trimmed, folder->target) &&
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

static bool is_mount_point(const char *path, const struct stat *facts) {
#ifdef STATX_ATTR_MOUNT_ROOT
    struct statx more;
    if (statx(AT_FDCWD, path, 0, 0, &more) == 0 && more.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return true;
#endif
    /* This test alone would miss a bind mount from the same device. */
    char parent[PATH_CAPACITY];
    struct stat above;
    return cmill_join_path(parent, path, "..") && stat(parent, &above) == 0 &&
           above.st_dev != facts->st_dev;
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
    struct stat facts, current;
    *has_entries = false;
    if (stat(folder->target, &facts) != 0)
        return errno == ENOENT ? CMILL_OK : cmill_fail_errno(error, errno, "create", folder->path);
    if (!S_ISDIR(facts.st_mode))
        return FAIL_EXISTS(error, PATH_FORMAT " is a file; name a new folder", folder->path);
    TRY(cmill_folder_visit(folder->target, note_entry, has_entries, error));
    if (*has_entries) TRY(folder->check_replaceable(folder->target, folder->check_state, error));
    if (stat(".", &current) == 0 && current.st_dev == facts.st_dev &&
        current.st_ino == facts.st_ino)
        return FAIL_INPUT(error,
                          PATH_FORMAT " is the current folder, which would be replaced under "
                                      "its user; run this from another",
                          folder->path);
    if (is_mount_point(folder->target, &facts))
        return FAIL_INPUT(error,
                          PATH_FORMAT " is a mount point, which cannot be replaced in one step; "
                                      "name a new folder inside it",
                          folder->path);
    if (*has_entries && access(folder->target, W_OK) != 0)
        return cmill_fail_errno(error, errno, "replace", folder->path);
    return CMILL_OK;
}

/* Creates the hidden folder if it is not there, and locks it against other writers. */
static cmill_status take_lock(output_folder *folder, cmill_error *error) {
    struct stat named, held;
    if ((mkdir(folder->hidden, 0777) != 0 && errno != EEXIST) || lstat(folder->hidden, &named) != 0)
        return cmill_fail_errno(error, errno, "create a folder beside", folder->path);
    if (!S_ISDIR(named.st_mode))
        return FAIL_EXISTS(error, PATH_FORMAT " is in the way; move it", folder->hidden);
    folder->lock = open(folder->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (folder->lock < 0) return cmill_fail_errno(error, errno, "create", folder->lock_path);
    /* If the file system has no locks, a second writer cannot be detected, and this one goes on.
     * The locked file must also still be the one at the path, since its last holder may have
     * deleted it just after it was opened here. */
    if ((flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        fstat(folder->lock, &held) != 0 || stat(folder->lock_path, &named) != 0 ||
        held.st_ino != named.st_ino) {
        close(folder->lock);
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
    if (access(folder->fresh, F_OK) != 0 && errno == ENOENT)
        delete_folder(folder->old);
    else if (rename(folder->old, folder->target) != 0 && errno != ENOENT)
        return false;
    delete_folder(folder->fresh);
    return true;
}

/* Gives the new folder, while it is still empty, the owner, group and permissions of the target.
 * The calls fail only where the file system has no owners or permissions, or for an owner or group
 * that this process may not give away. */
static void inherit_access(const output_folder *folder) {
    struct stat facts;
    if (stat(folder->target, &facts) != 0) return;
    const bool has_same_group = chown(folder->fresh, facts.st_uid, facts.st_gid) == 0 ||
                                chown(folder->fresh, (uid_t)-1, facts.st_gid) == 0;
    /* If the group could not be kept, the new group gets no more rights than everyone had. */
    const mode_t kept = has_same_group ? 07777 : (mode_t)(07707 | (facts.st_mode & S_IRWXO) << 3);
    (void)chmod(folder->fresh, (facts.st_mode & kept) | S_IRWXU);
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
    if (access(folder->hidden, F_OK) != 0) TRY(check_target(folder, &has_entries, error));
    TRY(take_lock(folder, error));
    if (!recover_and_clear(folder))
        return FAIL_EXISTS(error,
                           PATH_FORMAT " is what an interrupted run moved aside, and its place "
                                       "is taken; move it or delete it",
                           folder->old);
    TRY(check_target(folder, &has_entries, error));
    if (mkdir(folder->fresh, 0777) != 0)
        return errno == EEXIST
                   ? FAIL_EXISTS(error, PATH_FORMAT " is in the way; move it", folder->fresh)
                   : cmill_fail_errno(error, errno, "create", folder->fresh);
    inherit_access(folder);
    return CMILL_OK;
}

cmill_status cmill_folder_mark(const output_folder *folder, uint64_t mark, cmill_error *error) {
    TRY(cmill_write_at(folder->lock, folder->lock_path, &mark, sizeof mark, 0, error));
    return fsync(folder->lock) == 0 ? CMILL_OK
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
    int descriptor;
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
    if (cmill_join_path(path, folder->fresh, name)) unlink(path);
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
    return close_file(&file, fsync(file.descriptor) == 0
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

/* Swaps two folders in one atomic step. Returns false if the system or the file system cannot. */
static bool exchange(const char *a, const char *b) {
#if defined(RENAME_EXCHANGE)
    return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) == 0;
#elif defined(RENAME_SWAP)
    return renamex_np(a, b, RENAME_SWAP) == 0;
#else
    (void)a;
    (void)b;
    return false;
#endif
}

cmill_status cmill_folder_sync(const output_folder *folder, uint64_t *size, cmill_error *error) {
    folder_sync sync = {folder, 0};
    TRY(cmill_folder_visit(folder->fresh, sync_entry, &sync, error));
    *size = sync.size;
    char inside[PATH_CAPACITY];
    if (cmill_join_path(inside, folder->fresh, ".")) cmill_sync_folder_of(inside);
    return cmill_folder_flush(folder, error);
}

/* Returns false, with errno set, if the new folder did not take the target's place. */
static bool put_in_place(const output_folder *folder, bool target_has_entries) {
    if (target_has_entries) {
        if (exchange(folder->fresh, folder->target)) return true;
        /* Some file systems, such as NFS, cannot exchange, so the target is moved aside first. */
        if (rename(folder->target, folder->old) != 0) return false;
    }
    return rename(folder->fresh, folder->target) == 0;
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
    return (set_paths(&folder) && access(folder.old, F_OK) == 0) || access(path, F_OK) == 0;
}

void cmill_folder_close(output_folder *folder) {
    cmill_file_cache_destroy(folder->open_files);
    folder->open_files = NULL;
    if (!folder->is_open) return;
    recover_and_clear(folder);
    unlink(folder->lock_path);
    close(folder->lock);
    rmdir(folder->hidden);
    folder->is_open = false;
}
