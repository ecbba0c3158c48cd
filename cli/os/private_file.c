/* Creates private folders, and locks private files. Their permissions are the job of posix/ or
 * windows/. */
#include "os/private_file.h"

#include "os/file_writing.h"
#include "os/path.h"
#include "os/system_error.h"

#include <errno.h>

cmill_status make_private_folders(char *path, cmill_error *error) {
    for (char *end = path + cmill_root_length(path); *end; end++) {
        const char separator = *end;
        if (!is_separator(separator)) continue;
        *end = '\0';
        if (!cmill_path_exists(path)) {
            if (!make_private_folder(path) && errno != EEXIST)
                return cmill_fail_errno(error, errno, "create", path);
            cmill_sync_folder_of(path);
        }
        *end = separator;
    }
    return CMILL_OK;
}

cmill_status private_file_try_lock(const private_file *file, const char *path, bool *is_busy,
                                   cmill_error *error) {
    *is_busy = false;
    if (cmill_fs_try_lock(file->descriptor)) return CMILL_OK;
    if (errno != EWOULDBLOCK) return cmill_fail_errno(error, errno, "lock", path);
    *is_busy = true;
    return CMILL_OK;
}

void private_file_close(private_file *file) {
    if (file->is_open) cmill_fs_close(file->descriptor);
    file->is_open = false;
}
