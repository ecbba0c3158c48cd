/* Creates private files, on POSIX systems. */
#include "os/private_file.h"

#include "os/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

bool make_private_folder(const char *path) {
    return mkdir(path, S_IRWXU) == 0;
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
