/* The system's calls on paths, in a form that is the same on every system. posix/ and windows/ each
 * implement them. A path is UTF-8 on Windows. A call that fails sets errno and returns false. */
#ifndef CMILL_OS_NAME_CALLS_H
#define CMILL_OS_NAME_CALLS_H

#include "os/file_facts.h"
#include "os/path_limits.h"

/* ---- Looking ---- */

/* Describes what `path` leads to. */
bool cmill_fs_describe_target(const char *path, file_facts *facts);

/* Describes what is at `path`, which may be a symbolic link. */
bool cmill_fs_describe_name(const char *path, file_facts *facts);

/* Writes the absolute path of something that exists, without links and with "/" between parts. */
bool cmill_fs_real_path(char real[PATH_CAPACITY], const char *path);

/* These return whether this process may read a file, replace a file, or create files in a folder.
 * On Windows, a file that another program keeps to itself gives EBUSY. */
bool cmill_fs_may_read(const char *path);
bool cmill_fs_may_replace(const char *path);
bool cmill_fs_may_add_to(const char *folder);

/* Returns whether the system says that a real path is the top folder of a file system. */
bool cmill_fs_is_mount_root(const char *path);

/* Returns the system's folder for temporary files. */
const char *cmill_fs_temporary_folder(void);

/* ---- Changing ---- */

/* Creates a folder. Unless `model` is NULL, it gets the permissions of the folder at that path, if
 * there is one, and as far as possible its owner and group. */
bool cmill_fs_make_folder(const char *path, const char *model);

/* Waits until the names in a folder are on the disk, if its file system can tell. */
bool cmill_fs_sync_folder(const char *path);

/* Deletes a file or a link. Windows refuses while the file is mapped. */
bool cmill_fs_delete(const char *path);

/* Deletes an empty folder. */
bool cmill_fs_delete_folder(const char *path);

/* Gives a file a second name. */
bool cmill_fs_link(const char *path, const char *second);

/* Renames a file or a folder. A file that is at `to` is replaced in one step, and an empty folder
 * is replaced too. On Windows, it gives EBUSY if a program goes on holding either of them open. */
bool cmill_fs_rename(const char *from, const char *to);

/* Swaps two folders in one step. Returns false if the system or the file system cannot. */
bool cmill_fs_exchange(const char *a, const char *b);

/* Windows renames no folder while a file in it is open. */
#ifdef _WIN32
#define CAN_RENAME_OPEN_FOLDERS false
#else
#define CAN_RENAME_OPEN_FOLDERS true
#endif

/* Returns whether open files keep a folder from being renamed, even after a short wait. */
bool cmill_fs_folder_is_held(const char *path);

#endif
