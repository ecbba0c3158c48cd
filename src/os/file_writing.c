/* Writes through the system's calls, and turns their failures into messages. */
#include "os/file_writing.h"

#include "base/util.h"
#include "os/file_calls.h"
#include "os/name_calls.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>

/* A write that crosses a multiple of this starts the copying to the disk. */
#define WRITE_BEHIND (8 * MIB)

cmill_status cmill_open_unnamed(const char *folder, file_handle *file, cmill_error *error) {
    *file = *folder ? cmill_fs_create_temporary(folder) : NO_FILE;
    if (*file >= 0) return CMILL_OK;
    return cmill_fail_errno(error, *folder ? errno : ENOENT, "create a temporary file in", folder);
}

cmill_status cmill_reserve_room(file_handle file, const char *path, uint64_t size,
                                cmill_error *error) {
    return cmill_fs_reserve(file, size) ? CMILL_OK : cmill_fail_errno(error, errno, "write", path);
}

void cmill_write_behind(file_handle file, uint64_t size, uint64_t offset) {
    const uint64_t end = offset + size;
    if (offset / WRITE_BEHIND != end / WRITE_BEHIND)
        cmill_fs_start_sync(file, end - end % WRITE_BEHIND);
}

cmill_status cmill_write_at(file_handle file, const char *path, const void *from, uint64_t size,
                            uint64_t offset, cmill_error *error) {
    for (uint64_t done = 0; done < size;) {
        const int64_t put =
            cmill_fs_write(file, (const char *)from + done, size - done, offset + done);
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
    (void)cmill_fs_sync_folder(folder);
}
