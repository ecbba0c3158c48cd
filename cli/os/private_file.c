/* Creates and locks private files, on POSIX systems. */
#include "os/private_file.h"

#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Syncs the parent of a new folder, so that the folder survives a power cut. */
static void sync_parent_of(const char *folder) {
    const int made = open(folder, O_RDONLY | O_CLOEXEC);
    if (made < 0) return;
    const int parent = openat(made, "..", O_RDONLY | O_CLOEXEC);
    if (parent >= 0) {
        fsync(parent);
        close(parent);
    }
    close(made);
}

cmill_status make_private_folders(char *path, cmill_error *error) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) == 0)
            sync_parent_of(path);
        else if (errno != EEXIST)
            return cmill_fail_errno(error, errno, "create", path);
        *slash = '/';
    }
    return CMILL_OK;
}

cmill_status private_file_open(private_file *file, const char *path, cmill_error *error) {
    file->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    file->is_open = file->descriptor >= 0;
    return file->is_open ? CMILL_OK : cmill_fail_errno(error, errno, "open", path);
}

bool private_file_restrict(const private_file *file) {
    if (fchmod(file->descriptor, S_IRUSR | S_IWUSR) != 0) return false;
    /* A file system without permissions may accept the change and ignore it. */
    struct stat facts;
    return fstat(file->descriptor, &facts) == 0 && !(facts.st_mode & (S_IRWXG | S_IRWXO));
}

cmill_status private_file_try_lock(const private_file *file, const char *path, bool *is_busy,
                                   cmill_error *error) {
    *is_busy = false;
    if (flock(file->descriptor, LOCK_EX | LOCK_NB) == 0) return CMILL_OK;
    if (errno != EWOULDBLOCK) return cmill_fail_errno(error, errno, "lock", path);
    *is_busy = true;
    return CMILL_OK;
}

void private_file_close(private_file *file) {
    if (file->is_open) close(file->descriptor);
    file->is_open = false;
}
