/* What the code for Windows shares: the system's header, its handles, its error codes, and the
 * UTF-16 in which it takes text. Only the two windows/ folders include this header. */
#ifndef CMILL_OS_WINDOWS_WIN32_H
#define CMILL_OS_WINDOWS_WIN32_H

#include "base/util.h"
#include "os/path.h"

#include <errno.h>
#include <windows.h>

/* These two also turn NO_FILE and INVALID_HANDLE_VALUE into each other. */
static inline HANDLE native_handle(file_handle file) {
    return (HANDLE)(intptr_t)file;
}

static inline file_handle our_handle(HANDLE handle) {
    return (file_handle)(intptr_t)handle;
}

/* Returns the errno value that is nearest to one of Windows' error codes. */
int cmill_errno_of(DWORD code);

/* Returns `succeeded`, which is the result of a call to Windows. If that is false, it sets errno
 * for the call's error. */
static inline bool check_call(bool succeeded) {
    if (!succeeded) errno = cmill_errno_of(GetLastError());
    return succeeded;
}

typedef struct {
    char text[256];
} system_message;

/* Returns Windows' own words for an error code, without the full stop. */
system_message cmill_message_of(DWORD code);

/* These convert between UTF-8 and UTF-16. `capacity` counts the terminator. They set errno if the
 * text is invalid or too long. */
bool cmill_widen(wchar_t *to, size_t capacity, const char *text);
bool cmill_narrow(char *to, size_t capacity, const wchar_t *text);

/* Returns the UTF-8 of a text, for the caller to free, or NULL if memory ran out. */
char *cmill_narrow_copy(const wchar_t *text);

/* An absolute path that starts with \\?\, which lifts the limit of 260 characters, or else the path
 * of a device, which starts with \\.\ */
typedef struct {
    wchar_t text[PATH_CAPACITY];
} wide_path;

/* Converts a path as a user would write it. It sets errno if it cannot. */
bool cmill_wide_path(wide_path *to, const char *path);

/* Returns whether the path names a pipe or a device, such as NUL. */
bool cmill_is_device_path(const wide_path *path);

/* Every file is opened so that others may still read, write, rename and delete it. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* Opens a file or a folder as CreateFileW does, and waits briefly if another program holds it. It
 * returns NO_FILE and sets errno if it fails. */
file_handle cmill_open_wide(const wide_path *path, DWORD access, DWORD creation, DWORD flags,
                            SECURITY_ATTRIBUTES *security);

/* Opens the file `name` of an open folder. */
file_handle cmill_open_relative(file_handle folder, const char *name, DWORD access);

/* Describes a file that has just been opened, and closes it. It fails if `file` is NO_FILE. */
bool cmill_describe_and_close(file_handle file, file_facts *facts);

/* Virus scanners and indexers open new files for a moment, and Windows then refuses others. Call
 * this after each failure, with *waited at 0 to begin with. If errno is EBUSY, it sleeps and
 * returns true, until about two seconds have gone by. */
bool cmill_wait_if_busy(DWORD *waited);

/* Renames the file or folder of a handle that has DELETE access. */
bool cmill_rename_handle(file_handle file, const wide_path *to, bool may_replace);

/* Returns security attributes that give a new file or folder the permissions of `model`, or the
 * default ones if that is NULL or cannot be read. Free lpSecurityDescriptor afterwards. */
SECURITY_ATTRIBUTES cmill_permissions_of(const char *model);

/* Returns whether there are several groups of CPUs, and this process is not confined to some. */
bool cmill_may_use_all_groups(void);

#endif
