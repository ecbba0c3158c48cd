/* The calls of os/file_calls.h that open, create, describe and close files, for Windows. */
#include "os/file_calls.h"

#include "os/clock.h"
#include "os/windows/win32.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <winternl.h>

/* ---- Opening ---- */

/* ntdll.dll has this function, but no header declares it. */
NTSTATUS NTAPI RtlGetLastNtStatus(void);

/* Outside NTFS, a deleted file keeps its name until its last handle is closed. Opening it gives the
 * error code for a lack of permission, and only the status behind that tells the two apart. */
static int errno_of_open(NTSTATUS status, DWORD code) {
    const NTSTATUS delete_pending = (NTSTATUS)0xC0000056;
    return code == ERROR_ACCESS_DENIED && status == delete_pending ? ENOENT : cmill_errno_of(code);
}

file_handle cmill_open_wide(const wide_path *path, DWORD access, DWORD creation, DWORD flags,
                            SECURITY_ATTRIBUTES *security) {
    /* Without the first flag, a folder cannot be opened. The others keep the server of a named pipe
     * from acting as this user. */
    flags |= FILE_FLAG_BACKUP_SEMANTICS;
    if (cmill_is_device_path(path)) flags |= SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS;
    DWORD waited = 0;
    do {
        HANDLE file = CreateFileW(path->text, access, SHARE_ALL, security, creation, flags, NULL);
        if (file != INVALID_HANDLE_VALUE) return our_handle(file);
        errno = errno_of_open(RtlGetLastNtStatus(), GetLastError());
    } while (cmill_wait_if_busy(&waited));
    return NO_FILE;
}

/* Windows runs the reads of an ordinary handle one at a time. Those of an "overlapped" handle can
 * run on several threads at once. */
file_handle cmill_fs_open(const char *path, file_access access) {
    static const struct {
        DWORD access, creation, flags;
    } ways[] = {[ACCESS_READ] = {GENERIC_READ, OPEN_EXISTING, FILE_FLAG_OVERLAPPED},
                [ACCESS_WRITE] = {GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0},
                [ACCESS_WRITE_OR_CREATE] = {GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS, 0},
                [ACCESS_LOCK] = {GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT},
                [ACCESS_LOCK_OR_CREATE] = {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS,
                                           FILE_FLAG_OPEN_REPARSE_POINT},
                [ACCESS_FOLDER] = {FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0}};
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NO_FILE;
    const DWORD flags = cmill_is_device_path(&wide) ? 0 : ways[access].flags;
    return cmill_open_wide(&wide, ways[access].access, ways[access].creation, flags, NULL);
}

/* Only NtCreateFile takes a name that is relative to a handle. The result is overlapped. */
file_handle cmill_open_relative(file_handle folder, const char *name, DWORD access) {
    wchar_t wide[NAME_CAPACITY];
    if (!cmill_widen(wide, COUNT_OF(wide), name)) return NO_FILE;
    UNICODE_STRING text;
    RtlInitUnicodeString(&text, wide);
    OBJECT_ATTRIBUTES object = {.Length = sizeof object,
                                .RootDirectory = native_handle(folder),
                                .ObjectName = &text,
                                .Attributes = OBJ_CASE_INSENSITIVE};
    DWORD waited = 0;
    do {
        HANDLE file;
        IO_STATUS_BLOCK outcome;
        const NTSTATUS status = NtCreateFile(&file, access | SYNCHRONIZE, &object, &outcome, NULL,
                                             0, SHARE_ALL, FILE_OPEN, 0, NULL, 0);
        if (NT_SUCCESS(status)) return our_handle(file);
        errno = errno_of_open(status, RtlNtStatusToDosError(status));
    } while (cmill_wait_if_busy(&waited));
    if (errno == EINVAL) errno = ENOTDIR; /* The handle is that of a file. */
    return NO_FILE;
}

file_handle cmill_fs_open_in(file_handle folder, const char *name) {
    return cmill_open_relative(folder, name, GENERIC_READ);
}

file_handle cmill_fs_open_device(const char *path) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NO_FILE;
    if (_wcsicmp(wide.text, L"\\\\.\\NUL") == 0) return cmill_fs_open(path, ACCESS_WRITE);
    errno = ESPIPE;
    return NO_FILE;
}

/* ---- Creating ---- */

SECURITY_ATTRIBUTES cmill_permissions_of(const char *model) {
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    wide_path path;
    DWORD size = 0;
    if (!model || !cmill_wide_path(&path, model)) return security;
    GetFileSecurityW(path.text, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *descriptor = size ? malloc(size) : NULL;
    if (descriptor &&
        GetFileSecurityW(path.text, DACL_SECURITY_INFORMATION, descriptor, size, &size))
        security.lpSecurityDescriptor = descriptor;
    else
        free(descriptor);
    return security;
}

static file_handle create(const char *path, const char *model, DWORD more_access, DWORD flags) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NO_FILE;
    SECURITY_ATTRIBUTES security = cmill_permissions_of(model);
    const file_handle file = cmill_open_wide(&wide, GENERIC_READ | GENERIC_WRITE | more_access,
                                             CREATE_NEW, flags, &security);
    free(security.lpSecurityDescriptor);
    return file;
}

file_handle cmill_fs_create(const char *path, const char *model) {
    return create(path, model, 0, 0);
}

/* Creates a file whose name no other thread or live process would choose. */
static file_handle create_in(const char *folder, const char *model, DWORD flags) {
    static atomic_uint count;
    char name[64], path[PATH_CAPACITY];
    snprintf(name, sizeof name, ".checkmill-%lx-%" PRIx64 "-%x", GetCurrentProcessId(),
             fresh_seed(), atomic_fetch_add(&count, 1));
    return cmill_join_path(path, folder, name) ? create(path, model, DELETE, flags) : NO_FILE;
}

static bool set_deleted_on_close(file_handle file, bool is_deleted) {
    FILE_DISPOSITION_INFO disposition = {is_deleted};
    return check_call(SetFileInformationByHandle(native_handle(file), FileDispositionInfo,
                                                 &disposition, sizeof disposition));
}

/* Every file has a name on Windows, but one that is marked for deletion goes with its last handle,
 * even if the process is killed. Unlike FILE_FLAG_DELETE_ON_CLOSE, the mark can be taken back.
 * Some file servers refuse writes to a marked file, so a share, whose real path starts with two
 * slashes, gets none. */
file_handle cmill_fs_create_unnamed(const char *folder, const char *model) {
    if (strncmp(folder, "//", 2) == 0) {
        errno = ENOTSUP;
        return NO_FILE;
    }
    const file_handle file = create_in(folder, model, 0);
    if (file >= 0) set_deleted_on_close(file, true);
    return file;
}

/* The file is synced again, since Windows does not promise to keep the data of a marked file. */
bool cmill_fs_give_name(file_handle file, const char *path) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return false;
    if (set_deleted_on_close(file, false) && cmill_fs_sync(file) &&
        cmill_rename_handle(file, &wide, false))
        return true;
    const int code = errno;
    set_deleted_on_close(file, true);
    errno = code;
    return false;
}

file_handle cmill_fs_create_temporary(const char *folder) {
    return create_in(folder, NULL, FILE_FLAG_DELETE_ON_CLOSE | FILE_ATTRIBUTE_TEMPORARY);
}

bool cmill_fs_close(file_handle file) {
    return check_call(CloseHandle(native_handle(file)));
}

/* ---- Describing ---- */

/* Windows counts steps of 100 nanoseconds from 1601, and file_facts nanoseconds from 1970. */
static uint64_t nanoseconds_of(LARGE_INTEGER time) {
    return ((uint64_t)time.QuadPart - UINT64_C(116444736000000000)) * 100;
}

/* Other reparse points than links stand for ordinary files, such as those that are in a cloud. */
static file_kind kind_of(HANDLE file, DWORD attributes) {
    FILE_ATTRIBUTE_TAG_INFO tag;
    if (attributes & FILE_ATTRIBUTE_REPARSE_POINT &&
        GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
        IsReparseTagNameSurrogate(tag.ReparseTag))
        return FILE_KIND_LINK;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_KIND_FOLDER : FILE_KIND_REGULAR;
}

/* ReFS needs an id of 128 bits, which not every other file system has. */
static file_identity identity_of(HANDLE file, const BY_HANDLE_FILE_INFORMATION *found) {
    FILE_ID_INFO id;
    if (GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id))
        return (file_identity){id.VolumeSerialNumber, mix_bytes(0, &id.FileId, sizeof id.FileId)};
    return (file_identity){found->dwVolumeSerialNumber,
                           (uint64_t)found->nFileIndexHigh << 32 | found->nFileIndexLow};
}

bool cmill_fs_describe(file_handle file, file_facts *facts) {
    HANDLE handle = native_handle(file);
    const DWORD type = GetFileType(handle);
    *facts = (file_facts){.kind = FILE_KIND_OTHER};
    if (type != FILE_TYPE_DISK) return check_call(type != FILE_TYPE_UNKNOWN);
    BY_HANDLE_FILE_INFORMATION found;
    FILE_BASIC_INFO times;
    if (!check_call(GetFileInformationByHandle(handle, &found) &&
                    GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times)))
        return false;
    *facts = (file_facts){.kind = kind_of(handle, found.dwFileAttributes),
                          .size = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                          .identity = identity_of(handle, &found),
                          .modified = nanoseconds_of(times.LastWriteTime),
                          .status_changed = nanoseconds_of(times.ChangeTime)};
    return true;
}

bool cmill_describe_and_close(file_handle file, file_facts *facts) {
    if (file < 0) return false;
    const bool is_described = cmill_fs_describe(file, facts);
    CloseHandle(native_handle(file));
    return is_described;
}

/* A process may have 16 million handles. */
bool cmill_fs_handles_are_scarce(file_handle file) {
    (void)file;
    return false;
}
