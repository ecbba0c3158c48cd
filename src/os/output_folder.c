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
    (void)state, (void)error;
    unlinkat(folder, name, 0);
    return CMILL_OK;
}

/* Only files go, and never through a link. */
static void delete_folder(const char *path) {
    struct stat facts;
    if (lstat(path, &facts) != 0 || !S_ISDIR(facts.st_mode)) return;
    cmill_folder_visit(path, delete_entry, NULL, NULL);
    rmdir(path);
}

/* ---- Opening ---- */

static bool name_places(output_folder *folder) {
    char trimmed[PATH_CAPACITY], hidden[PATH_CAPACITY];
    errno = ENAMETOOLONG;
    size_t length = (size_t)snprintf(trimmed, sizeof trimmed, "%s", folder->path);
    if (length >= sizeof trimmed) return false;
    while (length > 1 && trimmed[length - 1] == '/') trimmed[--length] = '\0';
    if (!realpath(trimmed, folder->target) &&
        (errno != ENOENT || !cmill_resolve_target(folder->target, trimmed)))
        return false;
    const char *name = strrchr(folder->target, '/') + 1;
    errno = ENAMETOOLONG;
    return snprintf(hidden, sizeof hidden, "%.*s.%s.checkmill", (int)(name - folder->target),
                    folder->target, name) < PATH_CAPACITY &&
           cmill_join_path(folder->fresh, hidden, "new") &&
           cmill_join_path(folder->old, hidden, "old") &&
           cmill_join_path(folder->lock_path, hidden, "lock") &&
           memcpy(folder->work, hidden, sizeof hidden);
}

static bool is_mount_point(const char *path, const struct stat *facts) {
#ifdef STATX_ATTR_MOUNT_ROOT
    struct statx more;
    if (statx(AT_FDCWD, path, 0, 0, &more) == 0 && more.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return true;
#endif
    char parent[PATH_CAPACITY];
    struct stat above;
    return cmill_join_path(parent, path, "..") && stat(parent, &above) == 0 &&
           above.st_dev != facts->st_dev;
}

static cmill_status note_entry(void *has_entries, file_handle folder, const char *name,
                               cmill_error *error) {
    (void)folder, (void)name, (void)error;
    *(bool *)has_entries = true;
    return CMILL_OK;
}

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

static cmill_status take_lock(output_folder *folder, cmill_error *error) {
    struct stat named, held;
    if ((mkdir(folder->work, 0777) != 0 && errno != EEXIST) || lstat(folder->work, &named) != 0)
        return cmill_fail_errno(error, errno, "create a folder beside", folder->path);
    if (!S_ISDIR(named.st_mode))
        return FAIL_EXISTS(error, PATH_FORMAT " is in the way; move it", folder->work);
    folder->lock = open(folder->lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (folder->lock < 0) return cmill_fail_errno(error, errno, "create", folder->lock_path);
    /* Where the file system has no locks, there is no telling. The file may also be one that its
     * last holder has just deleted. */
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

/* While `fresh` has not taken the target's place, `old` is all that there is of the target. False
 * if it cannot be put back, and both are then kept. */
static bool clear_work(const output_folder *folder) {
    if (access(folder->fresh, F_OK) != 0 && errno == ENOENT)
        delete_folder(folder->old);
    else if (rename(folder->old, folder->target) != 0 && errno != ENOENT)
        return false;
    delete_folder(folder->fresh);
    return true;
}

/* Before any file is in it. These fail only where the file system has no owners or permissions, or
 * for an owner or group that is not ours to give. */
static void inherit_access(const output_folder *folder) {
    struct stat facts;
    if (stat(folder->target, &facts) != 0) return;
    const bool is_owned = chown(folder->fresh, facts.st_uid, facts.st_gid) == 0 ||
                          chown(folder->fresh, (uid_t)-1, facts.st_gid) == 0;
    /* Another group gets no more than everyone had. */
    const mode_t kept = is_owned ? 07777 : (mode_t)(07707 | (facts.st_mode & S_IRWXO) << 3);
    (void)chmod(folder->fresh, (facts.st_mode & kept) | S_IRWXU);
}

static cmill_status start(output_folder *folder, const char *path, cmill_error *error) {
    *folder = (output_folder){.path = path, .open_files = cmill_file_cache_create()};
    if (!folder->open_files) return FAIL_MEMORY(error, "a folder");
    return name_places(folder) ? CMILL_OK : cmill_fail_errno(error, errno, "create", path);
}

cmill_status cmill_folder_open(output_folder *folder, const char *path,
                               replace_check *check_replaceable, const void *state,
                               cmill_error *error) {
    TRY(start(folder, path, error));
    folder->check_replaceable = check_replaceable, folder->check_state = state;
    bool has_entries;
    /* With nothing to recover, a refusal touches nothing. */
    if (access(folder->work, F_OK) != 0) TRY(check_target(folder, &has_entries, error));
    TRY(take_lock(folder, error));
    if (!clear_work(folder))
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
    char shown[PATH_CAPACITY]; /* the path that it will have */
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
    return CMILL_ERROR_IO; /* the folder is our own */
}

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

static bool exchange(const char *a, const char *b) {
#if defined(RENAME_EXCHANGE)
    return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) == 0;
#elif defined(RENAME_SWAP)
    return renamex_np(a, b, RENAME_SWAP) == 0;
#else
    (void)a, (void)b;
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

cmill_status cmill_folder_commit(output_folder *folder, cmill_error *error) {
    bool has_entries;
    TRY(check_target(folder, &has_entries, error));
    /* NFS, for one, cannot exchange. */
    const bool is_placed = (has_entries && exchange(folder->fresh, folder->target)) ||
                           ((!has_entries || rename(folder->target, folder->old) == 0) &&
                            rename(folder->fresh, folder->target) == 0);
    if (!is_placed) return cmill_fail_errno(error, errno, "create", folder->path);
    cmill_sync_folder_of(folder->target);
    return CMILL_OK;
}

bool cmill_folder_may_reappear(const char *path) {
    output_folder folder = {.path = path};
    /* `old` goes only after the target has come back, so this order cannot miss both. */
    return (name_places(&folder) && access(folder.old, F_OK) == 0) || access(path, F_OK) == 0;
}

void cmill_folder_close(output_folder *folder) {
    cmill_file_cache_destroy(folder->open_files);
    folder->open_files = NULL;
    if (!folder->is_open) return;
    clear_work(folder);
    unlink(folder->lock_path);
    close(folder->lock);
    rmdir(folder->work);
    folder->is_open = false;
}
