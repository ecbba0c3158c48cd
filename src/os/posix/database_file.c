/* SQLite's paths and errors on POSIX systems, where they are the same as ours. */
#include "os/database_file.h"

#include <errno.h>
#include <stdio.h>

bool cmill_database_path(char to[PATH_CAPACITY], const char *path) {
    if (snprintf(to, PATH_CAPACITY, "%s", path) < PATH_CAPACITY) return true;
    errno = ENAMETOOLONG;
    return false;
}

int cmill_database_errno(int system_error) {
    return system_error ? system_error : EIO;
}

int cmill_database_write_errno(void) {
    return cmill_database_errno(errno);
}
