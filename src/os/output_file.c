/* Writes a file without a name or under a hidden one in its target's folder, and commits it by
 * renaming it over the target. The target is the path with its links resolved, since renaming over
 * a link would replace the link. */
#define _GNU_SOURCE /* O_TMPFILE */
#include "os/output_file.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/output_guard.h"
#include "os/posix_file.h"
#include "os/system_error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAMING_TRIES = 100 };

typedef struct {
    char text[32];
} descriptor_path;

/* Returns the link through which Linux lets an open file that has no name be given one. */
static descriptor_path path_of_descriptor(int descriptor) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Tries random hidden names beside the file's target until `claim` gets one. If none can be had, it
 * returns false with errno set, and leaves `name` empty. */
static bool take_hidden_name(output_file *file, char name[PATH_CAPACITY],
                             bool (*claim)(output_file *file, const char *name)) {
    char folder[PATH_CAPACITY], leaf[64];
    cmill_split_path(folder, file->target);
    uint64_t seed = fresh_seed() ^ (uint64_t)getpid() << 40;
    for (int tries = 0; tries < MAX_NAMING_TRIES; tries++) {
        snprintf(leaf, sizeof leaf, ".checkmill-%016" PRIx64, next_random(&seed));
        if (!cmill_join_path(name, folder, leaf)) break;
        if (claim(file, name)) return true;
        if (errno != EEXIST) break;
    }
    name[0] = '\0';
    return false;
}

/* Gives the new file this name. If the file is not open yet, it is created under the name. */
static bool name_new_file(output_file *file, const char *name) {
    if (file->descriptor >= 0)
        return linkat(AT_FDCWD, path_of_descriptor(file->descriptor).text, AT_FDCWD, name,
                      AT_SYMLINK_FOLLOW) == 0;
    file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->descriptor >= 0;
}

/* Gives the file that will be replaced a second name, so that it can be put back. */
static bool name_old_file(output_file *file, const char *name) {
    return link(file->target, name) == 0;
}

static bool take_temporary_name(output_file *file) {
    return take_hidden_name(file, file->temporary, name_new_file);
}

/* Creates the new file: without a name where the system can, and otherwise under a hidden one. */
static bool create(output_file *file) {
#ifdef O_TMPFILE
    char folder[PATH_CAPACITY];
    cmill_split_path(folder, file->target);
    file->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (file->descriptor >= 0) {
        if (access(path_of_descriptor(file->descriptor).text, F_OK) == 0) return true;
        close(file->descriptor); /* Without /proc, it could never be given a name. */
        file->descriptor = -1;
    }
#endif
    return take_temporary_name(file);
}

/* Opens a target that is not a regular file. Only a character device that can seek, such as
 * /dev/null, is accepted. */
static cmill_status open_device(output_file *file, const struct stat *facts, cmill_error *error) {
    if (S_ISCHR(facts->st_mode)) {
        file->descriptor = open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (file->descriptor < 0) return cmill_fail_errno(error, errno, "write", file->path);
        file->is_open = true;
        file->is_device = true;
        if (lseek(file->descriptor, 0, SEEK_SET) == 0) return CMILL_OK;
    }
    return FAIL_INPUT(error, "cannot write " PATH_FORMAT ": it is a %s; name a regular file",
                      file->path, S_ISDIR(facts->st_mode) ? "folder" : "pipe or device");
}

cmill_status cmill_output_open(output_file *file, const char *path, cmill_error *error) {
    *file = (output_file){.path = path, .descriptor = -1};
    struct stat facts;
    if (stat(path, &facts) == 0) {
        if (!S_ISREG(facts.st_mode)) return open_device(file, &facts, error);
        if (access(path, W_OK) != 0) return cmill_fail_errno(error, errno, "replace", path);
        file->replaces = true;
        file->replaced = cmill_facts_from_stat(&facts).identity;
    } else if (errno != ENOENT) {
        return cmill_fail_errno(error, errno, "create", path);
    }
    bool names_descriptor;
    if (!cmill_follow_links(file->target, path, &names_descriptor))
        return cmill_fail_errno(error, errno, "create", path);
    TRY(cmill_output_guard(path, file->target, names_descriptor, error));
    if (!create(file)) return cmill_fail_errno(error, errno, "create", path);
    file->is_open = true;
    /* Keeping the old permissions fails only where the file system has none. */
    if (file->replaces) (void)fchmod(file->descriptor, facts.st_mode & 0777);
    return CMILL_OK;
}

cmill_status cmill_output_check_not_input(const output_file *file, file_identity input,
                                          cmill_error *error) {
    if (!file->replaces || !same_file(file->replaced, input)) return CMILL_OK;
    return FAIL_EXISTS(error, PATH_FORMAT " is both an input and an output; write to another file",
                       file->path);
}

/* Deletes the shared files with this prefix that killed processes have left. A shared file is
 * locked for as long as its opener lives, so one that can be locked has been abandoned. */
static void delete_abandoned(const char *folder, const char *prefix) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0) continue;
        const int file =
            openat(dirfd(listing), entry->d_name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (file < 0) continue;
        if (flock(file, LOCK_EX | LOCK_NB) == 0) unlinkat(dirfd(listing), entry->d_name, 0);
        close(file);
    }
    closedir(listing);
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
    delete_abandoned(folder, name);
    snprintf(name + used, HIDDEN_NAME_SIZE - used, "%08x", (unsigned)fresh_seed());
    /* On a file system where locking fails, delete_abandoned deletes nothing either. */
    (void)flock(file->descriptor, LOCK_EX | LOCK_NB);
    TRY(cmill_reserve_room(file->descriptor, file->path, size, error));
    if (!cmill_join_path(shared, folder, name))
        return cmill_fail_errno(error, errno, "create", file->path);
    const bool is_named =
        file->temporary[0] ? rename(file->temporary, shared) == 0 : name_new_file(file, shared);
    if (!is_named) return cmill_fail_errno(error, errno, "create", file->path);
    memcpy(file->temporary, shared, sizeof shared);
    return cmill_output_sync(file, error);
}

cmill_status cmill_output_join(output_file *file, const char *path, const char *name,
                               cmill_error *error) {
    if (!*name) return cmill_output_open(file, path, error); /* A device has no hidden name. */
    *file = (output_file){.path = path, .descriptor = -1};
    char folder[PATH_CAPACITY], hidden[PATH_CAPACITY];
    if (cmill_resolve_target(file->target, path)) {
        cmill_split_path(folder, file->target);
        if (cmill_join_path(hidden, folder, name))
            file->descriptor = open(hidden, O_WRONLY | O_CLOEXEC);
    }
    file->is_open = file->descriptor >= 0;
    if (file->is_open) return CMILL_OK;
    return errno == ENOENT ? FAIL_UNSHARED(error, path)
                           : cmill_fail_errno(error, errno, "write", path);
}

cmill_status cmill_output_sync(const output_file *file, cmill_error *error) {
    if (file->is_device || fsync(file->descriptor) == 0) return CMILL_OK;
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
    bool is_undone = file->is_device;
    if (file->backup[0])
        is_undone = rename(file->backup, file->target) == 0;
    else if (!file->replaces && !file->is_device)
        is_undone = unlink(file->target) == 0;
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
        if (!file->is_device && rename(file->temporary, file->target) != 0) {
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
    close(file->descriptor);
    if (file->temporary[0]) unlink(file->temporary);
    if (file->backup[0]) unlink(file->backup);
    file->is_open = false;
}
