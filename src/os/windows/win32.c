/* Converts error codes, text and paths between Windows' forms and ours. */
#include "os/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { DISK_QUOTA_EXCEEDED = 1295 }; /* MinGW-w64 10 has no name for this code. */

int cmill_errno_of(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: /* No file has such a name. */
    case ERROR_INVALID_DRIVE:
    case ERROR_NOT_READY:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_DELETE_PENDING: return ENOENT;
    case ERROR_DIRECTORY: return ENOTDIR;
    case ERROR_ACCESS_DENIED:
    case ERROR_NETWORK_ACCESS_DENIED:
    case ERROR_LOGON_FAILURE:
    case ERROR_PRIVILEGE_NOT_HELD: return EACCES;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_PIPE_BUSY: return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_DIR_NOT_EMPTY: return ENOTEMPTY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case DISK_QUOTA_EXCEEDED: return ENOSPC;
    case ERROR_FILE_TOO_LARGE: return EFBIG;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES: return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER: return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_CANT_RESOLVE_FILENAME: return ELOOP;
    case ERROR_TOO_MANY_OPEN_FILES: return EMFILE;
    case ERROR_NOT_SAME_DEVICE: return EXDEV;
    case ERROR_BROKEN_PIPE:
    case ERROR_PIPE_NOT_CONNECTED:
    case ERROR_NO_DATA: return EPIPE;
    case ERROR_INVALID_HANDLE: return EBADF;
    case ERROR_INVALID_PARAMETER:
    case ERROR_INVALID_FUNCTION:
    case ERROR_NOT_SUPPORTED:
    case ERROR_CALL_NOT_IMPLEMENTED: return EINVAL;
    default: return EIO;
    }
}

system_message cmill_message_of(DWORD code) {
    const DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    system_message message;
    wchar_t words[sizeof message.text];
    DWORD length = FormatMessageW(flags, NULL, code, 0, words, COUNT_OF(words), NULL);
    while (length > 0 && wcschr(L". \r\n", words[length - 1])) words[--length] = L'\0';
    if (length == 0 || !cmill_narrow(message.text, sizeof message.text, words))
        snprintf(message.text, sizeof message.text, "Windows error %lu", code);
    return message;
}

bool cmill_widen(wchar_t *to, size_t capacity, const char *text) {
    return check_call(
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, to, (int)capacity));
}

bool cmill_narrow(char *to, size_t capacity, const wchar_t *text) {
    return check_call(WideCharToMultiByte(CP_UTF8, 0, text, -1, to, (int)capacity, NULL, NULL));
}

char *cmill_narrow_copy(const wchar_t *text) {
    const size_t capacity = 3 * wcslen(text) + 1;
    char *copy = malloc(capacity);
    if (copy) cmill_narrow(copy, capacity, text);
    return copy;
}

/* Windows takes a path with the prefix literally. GetFullPathNameW therefore first does what other
 * programs leave to the system: it adds the current folder, resolves "..", and turns the slashes.
 */
bool cmill_wide_path(wide_path *to, const char *path) {
    static const wchar_t drive_prefix[] = L"\\\\?\\", share_prefix[] = L"\\\\?\\UNC\\";
    wchar_t given[PATH_CAPACITY], full[PATH_CAPACITY - COUNT_OF(share_prefix)];
    if (!cmill_widen(given, COUNT_OF(given), path)) return false;
    const DWORD length = GetFullPathNameW(given, COUNT_OF(full), full, NULL);
    if (length == 0 || length >= COUNT_OF(full)) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    const wchar_t *prefix = drive_prefix, *rest = full;
    if (wcsncmp(full, drive_prefix, 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0) {
        prefix = L"";
    } else if (wcsncmp(full, L"\\\\", 2) == 0) {
        prefix = share_prefix;
        rest += 2;
    }
    wmemcpy(to->text, prefix, wcslen(prefix));
    wmemcpy(to->text + wcslen(prefix), rest, wcslen(rest) + 1);
    return true;
}

bool cmill_is_device_path(const wide_path *path) {
    const wchar_t *name = path->text + 4;
    const bool is_on_drive = name[0] && name[1] == L':' && name[2] == L'\\';
    return path->text[2] == L'.' && !is_on_drive;
}

bool cmill_wait_if_busy(DWORD *waited) {
    enum { PATIENCE_MS = 2000 };
    if (errno != EBUSY || *waited >= PATIENCE_MS) return false;
    const DWORD pause = 10 + *waited / 4;
    Sleep(pause);
    *waited += pause;
    return true;
}
