/* SQLite's paths and errors on Windows. */
#include "os/database_file.h"

#include "os/windows/win32.h"

/* SQLite takes UTF-8, and passes the prefix of a long path on to the system. */
bool cmill_database_path(char to[PATH_CAPACITY], const char *path) {
    wide_path wide;
    return cmill_wide_path(&wide, path) && cmill_narrow(to, PATH_CAPACITY, wide.text);
}

int cmill_database_errno(int system_error) {
    return cmill_errno_of((DWORD)system_error);
}

/* SQLite sets no errno here. It has a result code of its own for a full disk. */
int cmill_database_write_errno(void) {
    return EIO;
}
