/* What SQLite has to be told, and how it behaves, on this system. */
#ifndef CMILL_OS_DATABASE_FILE_H
#define CMILL_OS_DATABASE_FILE_H

#include "os/path.h"

#ifdef _WIN32
/* The default interface to the file system, or VFS, refuses long paths. */
#define DATABASE_VFS "win32-longpath"
/* The files that SQLite creates beside a database get the permissions of their folder. */
#define DATABASE_SHARES_PERMISSIONS false
/* A rollback journal is emptied instead of deleted. It then keeps its permissions, and a commit
 * does not rest on a deletion, which SQLite cannot sync here. */
#define DURABLE_JOURNAL_MODE "TRUNCATE"
#else
#define DATABASE_VFS NULL
#define DATABASE_SHARES_PERMISSIONS true
#define DURABLE_JOURNAL_MODE "DELETE"
#endif

/* Writes the form of `path` to give to SQLite. Returns false, with errno set, if it cannot. */
bool cmill_database_path(char to[PATH_CAPACITY], const char *path);

/* Returns the errno value for what sqlite3_system_errno has given, or EIO if that is 0. */
int cmill_database_errno(int system_error);

/* Returns the errno value for the write that has just failed in SQLite, or EIO. */
int cmill_database_write_errno(void);

#endif
