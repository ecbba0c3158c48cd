/* Creates, writes and syncs files and folders through POSIX. */
#include "os/new_file.h"

#include "base/error.h"
#include "os/path.h"
#include "os/posix_file.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

cmill_status cmill_new_file_open(input_file *file, const char *path, cmill_error *error) {
    *file = (input_file){.path = path,
                         .descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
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
#ifdef F_FULLFSYNC
    /* On macOS, fsync leaves the data in the drive's cache. Not every file system has this. */
    if (fcntl(file->descriptor, F_FULLFSYNC) == 0) return CMILL_OK;
#endif
    if (fsync(file->descriptor) == 0) return CMILL_OK;
    return cmill_fail_errno(error, errno, "write", file->path);
}

cmill_status cmill_sync_names(const char *folder, cmill_error *error) {
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return cmill_fail_errno(error, errno, "open", folder);
    /* EINVAL comes from a file system on which a folder cannot be synced. */
    const int code = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
    close(descriptor);
    return code ? cmill_fail_errno(error, code, "write", folder) : CMILL_OK;
}

void cmill_delete_file(const char *folder, const char *name) {
    char path[PATH_CAPACITY];
    if (cmill_join_path(path, folder, name)) unlink(path);
}

cmill_status cmill_make_folders(const char *path, cmill_error *error) {
    char part[PATH_CAPACITY];
    const size_t length = strlen(path);
    if (length >= sizeof part) return cmill_fail_errno(error, ENAMETOOLONG, "create", path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        memcpy(part, path, end);
        part[end] = '\0';
        struct stat facts;
        if (stat(part, &facts) == 0) continue;
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            return cmill_fail_errno(error, errno, "create", part);
        cmill_sync_folder_of(part);
    }
    return CMILL_OK;
}

bool cmill_folder_is_writable(const char *folder) {
    return access(folder, W_OK) == 0;
}

bool cmill_describe_file(const char *folder, const char *name, file_facts *facts) {
    char path[PATH_CAPACITY];
    struct stat found;
    if (!cmill_join_path(path, folder, name) || stat(path, &found) != 0) return false;
    *facts = cmill_facts_from_stat(&found);
    return true;
}
