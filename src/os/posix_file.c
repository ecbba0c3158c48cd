/* The operations on POSIX descriptors that the files of os/ share. */
#define _GNU_SOURCE /* fallocate, sync_file_range */
#include "os/posix_file.h"

#include "base/util.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* A write that crosses a multiple of this starts the copying to the disk. */
#define WRITE_BEHIND (8 * MIB)

static uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

file_facts cmill_facts_from_stat(const struct stat *facts) {
    return (file_facts){.is_regular = S_ISREG(facts->st_mode),
                        .size = (uint64_t)facts->st_size,
                        .identity = {(uint64_t)facts->st_dev, (uint64_t)facts->st_ino},
                        .modified = nanoseconds_of(facts->st_mtim),
                        .status_changed = nanoseconds_of(facts->st_ctim)};
}

cmill_status cmill_open_unnamed(const char *folder, int *descriptor, cmill_error *error) {
    const char *action = "create a temporary file in";
    char path[PATH_CAPACITY];
    *descriptor = -1;
    if (!*folder) return cmill_fail_errno(error, ENOENT, action, folder);
    if (cmill_join_path(path, folder, "checkmill-XXXXXX")) *descriptor = mkstemp(path);
    if (*descriptor < 0) return cmill_fail_errno(error, errno, action, folder);
    unlink(path);
    fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
    return CMILL_OK;
}

cmill_status cmill_reserve_room(int descriptor, const char *path, uint64_t size,
                                cmill_error *error) {
#ifdef __linux__
    if (fallocate(descriptor, 0, 0, (off_t)size) == 0) return CMILL_OK;
    if (errno == ENOSPC || errno == EDQUOT) return cmill_fail_errno(error, errno, "write", path);
#endif
    return ftruncate(descriptor, (off_t)size) == 0 ? CMILL_OK
                                                   : cmill_fail_errno(error, errno, "write", path);
}

void cmill_write_behind(int descriptor, uint64_t size, uint64_t offset) {
#ifdef SYNC_FILE_RANGE_WRITE
    const uint64_t end = offset + size;
    if (offset / WRITE_BEHIND != end / WRITE_BEHIND)
        (void)sync_file_range(descriptor, 0, (off_t)(end - end % WRITE_BEHIND),
                              SYNC_FILE_RANGE_WRITE);
#else
    (void)descriptor;
    (void)size;
    (void)offset;
#endif
}

cmill_status cmill_write_at(int descriptor, const char *path, const void *from, uint64_t size,
                            uint64_t offset, cmill_error *error) {
    for (uint64_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(descriptor, (const char *)from + done, size - done, (off_t)(offset + done));
        if (put > 0)
            done += (uint64_t)put;
        else if (put == 0 || errno != EINTR)
            return cmill_fail_errno(error, put ? errno : ENOSPC, "write", path);
    }
    return CMILL_OK;
}

void cmill_sync_folder_of(const char *path) {
    char folder[PATH_CAPACITY];
    cmill_split_path(folder, path);
    const int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    (void)fsync(descriptor);
    close(descriptor);
}
