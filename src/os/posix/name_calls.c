/* The calls on paths, for POSIX systems. */
#define _GNU_SOURCE /* renameat2, statx */
#include "os/name_calls.h"

#include "os/posix/stat_facts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Looking ---- */

bool cmill_fs_describe_target(const char *path, file_facts *facts) {
    struct stat found;
    return take_facts(facts, stat(path, &found), &found);
}

bool cmill_fs_describe_name(const char *path, file_facts *facts) {
    struct stat found;
    return take_facts(facts, lstat(path, &found), &found);
}

bool cmill_fs_real_path(char real[PATH_CAPACITY], const char *path) {
    return realpath(path, real) != NULL;
}

bool cmill_fs_may_read(const char *path) {
    return access(path, R_OK) == 0;
}

bool cmill_fs_may_replace(const char *path) {
    return access(path, W_OK) == 0;
}

bool cmill_fs_may_add_to(const char *folder) {
    return access(folder, W_OK) == 0;
}

bool cmill_fs_is_mount_root(const char *path) {
#ifdef STATX_ATTR_MOUNT_ROOT
    struct statx more;
    return statx(AT_FDCWD, path, 0, 0, &more) == 0 && more.stx_attributes & STATX_ATTR_MOUNT_ROOT;
#else
    (void)path;
    return false;
#endif
}

const char *cmill_fs_temporary_folder(void) {
    return "/tmp";
}

/* ---- Changing ---- */

/* The calls fail only where the file system has no owners or permissions, or for an owner or group
 * that this process may not give away. */
static void copy_access(const char *folder, const struct stat *model) {
    const bool has_same_group = chown(folder, model->st_uid, model->st_gid) == 0 ||
                                chown(folder, (uid_t)-1, model->st_gid) == 0;
    /* If the group could not be kept, the new group gets no more rights than everyone had. */
    const mode_t kept = has_same_group ? 07777 : (mode_t)(07707 | (model->st_mode & S_IRWXO) << 3);
    (void)chmod(folder, (model->st_mode & kept) | S_IRWXU);
}

bool cmill_fs_make_folder(const char *path, const char *model) {
    if (mkdir(path, 0777) != 0) return false;
    struct stat facts;
    if (model && stat(model, &facts) == 0) copy_access(path, &facts);
    return true;
}

bool cmill_fs_sync_folder(const char *path) {
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return false;
    /* EINVAL comes from a file system on which a folder cannot be synced. */
    const int code = fsync(folder) == 0 || errno == EINVAL ? 0 : errno;
    close(folder);
    if (code) errno = code;
    return code == 0;
}

bool cmill_fs_delete(const char *path) {
    return unlink(path) == 0;
}

bool cmill_fs_delete_folder(const char *path) {
    return rmdir(path) == 0;
}

bool cmill_fs_link(const char *path, const char *second) {
    return link(path, second) == 0;
}

bool cmill_fs_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

bool cmill_fs_exchange(const char *a, const char *b) {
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

bool cmill_fs_folder_is_held(const char *path) {
    (void)path;
    return false;
}
