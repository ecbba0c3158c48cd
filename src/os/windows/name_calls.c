/* The calls on paths, for Windows. */
#include "os/name_calls.h"

#include "os/environment.h"
#include "os/folder_listing.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <wchar.h>

static file_handle open_existing(const char *path, DWORD access, DWORD flags) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NO_FILE;
    return cmill_open_wide(&wide, access, OPEN_EXISTING, flags, NULL);
}

/* ---- Looking ---- */

static bool describe(const char *path, DWORD flags, file_facts *facts) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return false;
    /* Opening a named pipe would use up one of its connections. */
    *facts = (file_facts){.kind = FILE_KIND_OTHER};
    if (cmill_is_device_path(&wide)) return true;
    return cmill_describe_and_close(
        cmill_open_wide(&wide, FILE_READ_ATTRIBUTES, OPEN_EXISTING, flags, NULL), facts);
}

bool cmill_fs_describe_target(const char *path, file_facts *facts) {
    return describe(path, 0, facts);
}

bool cmill_fs_describe_name(const char *path, file_facts *facts) {
    return describe(path, FILE_FLAG_OPEN_REPARSE_POINT, facts);
}

/* Writes a wide path without its prefix, and with forward slashes. */
static bool write_plainly(char to[PATH_CAPACITY], wide_path *path) {
    wchar_t *start = path->text;
    if (wcsncmp(start, L"\\\\?\\UNC\\", 8) == 0) {
        start += 6;
        *start = L'\\';
    } else if (start[4] && start[5] == L':') {
        start += 4;
    }
    for (wchar_t *at = start; *at; at++)
        if (*at == L'\\') *at = L'/';
    return cmill_narrow(to, PATH_CAPACITY, start);
}

bool cmill_fs_real_path(char real[PATH_CAPACITY], const char *path) {
    wide_path given, final;
    if (!cmill_wide_path(&given, path)) return false;
    if (cmill_is_device_path(&given)) return write_plainly(real, &given);
    const file_handle file = cmill_open_wide(&given, 0, OPEN_EXISTING, 0, NULL);
    if (file < 0) return false;
    const DWORD length = GetFinalPathNameByHandleW(native_handle(file), final.text,
                                                   COUNT_OF(final.text), VOLUME_NAME_DOS);
    cmill_fs_close(file);
    /* The call fails on drives that bypass Windows' mount manager, as some RAM disks do. */
    return write_plainly(real, length > 0 && length < COUNT_OF(final.text) ? &final : &given);
}

/* Only an attempt shows what the access control lists and the other programs allow. */
static bool can_open(const char *path, DWORD access) {
    const file_handle file = open_existing(path, access, 0);
    return file >= 0 && cmill_fs_close(file);
}

bool cmill_fs_may_read(const char *path) {
    return can_open(path, GENERIC_READ);
}

bool cmill_fs_may_replace(const char *path) {
    return can_open(path, FILE_WRITE_DATA | DELETE);
}

bool cmill_fs_may_add_to(const char *folder) {
    return can_open(folder, FILE_ADD_FILE);
}

bool cmill_fs_is_mount_root(const char *path) {
    return path[cmill_root_length(path)] == '\0';
}

/* This is the order that GetTempPathW documents. */
const char *cmill_fs_temporary_folder(void) {
    static const char *const variables[] = {"TMP", "TEMP", "USERPROFILE", "SystemRoot"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = cmill_environment(variables[i]);
        if (folder) return folder;
    }
    return ".";
}

/* ---- Creating and deleting ---- */

bool cmill_fs_make_folder(const char *path, const char *model) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return false;
    SECURITY_ATTRIBUTES security = cmill_permissions_of(model);
    const bool is_made = check_call(CreateDirectoryW(wide.text, &security));
    free(security.lpSecurityDescriptor);
    return is_made;
}

/* Flushing a folder needs the right to add to it, which a process that has just done so has. File
 * systems that cannot flush a folder say so in several ways. */
bool cmill_fs_sync_folder(const char *path) {
    const file_handle folder = open_existing(path, FILE_ADD_SUBDIRECTORY, 0);
    const bool is_synced = folder >= 0 && cmill_fs_sync(folder);
    if (folder >= 0) CloseHandle(native_handle(folder));
    return is_synced || errno == EINVAL || errno == EACCES || errno == EBADF;
}

/* What cannot be deleted now is tried again by a later run, so the wait is short. */
enum { BRIEF_WAIT_MS = 100 };

bool cmill_fs_delete(const char *path) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return false;
    DWORD waited = 0;
    do {
        if (check_call(DeleteFileW(wide.text))) return true;
    } while (waited < BRIEF_WAIT_MS && cmill_wait_if_busy(&waited));
    file_facts facts;
    if (errno != EACCES || !cmill_fs_describe_name(path, &facts)) return false;
    /* Windows counts a link to a folder as a folder, and protects a file that is read-only. */
    if (facts.kind == FILE_KIND_LINK) return cmill_fs_delete_folder(path);
    return facts.kind == FILE_KIND_REGULAR &&
           GetFileAttributesW(wide.text) & FILE_ATTRIBUTE_READONLY &&
           check_call(SetFileAttributesW(wide.text, FILE_ATTRIBUTE_NORMAL) &&
                      DeleteFileW(wide.text));
}

bool cmill_fs_delete_folder(const char *path) {
    wide_path wide;
    return cmill_wide_path(&wide, path) && check_call(RemoveDirectoryW(wide.text));
}

bool cmill_fs_link(const char *path, const char *second) {
    wide_path existing, added;
    return cmill_wide_path(&existing, path) && cmill_wide_path(&added, second) &&
           check_call(CreateHardLinkW(added.text, existing.text, NULL));
}

/* ---- Renaming ---- */

/* MinGW-w64 10 has no declarations for the newer form of the call, FileRenameInfoEx. */
enum { RENAME_WITH_FLAGS = 22, RENAME_REPLACES = 1, RENAME_AS_POSIX = 2 };

/* This has the layout of FILE_RENAME_INFO. The older form reads only the first byte of `flags`. */
typedef struct {
    DWORD flags;
    HANDLE folder;
    DWORD name_size;
    wide_path name;
} rename_request;

/* Only the newer form can replace a file that others have open, and only NTFS has it. */
bool cmill_rename_handle(file_handle file, const wide_path *to, bool may_replace) {
    rename_request request = {.flags = RENAME_REPLACES | RENAME_AS_POSIX,
                              .name_size = (DWORD)(wcslen(to->text) * sizeof(wchar_t)),
                              .name = *to};
    HANDLE handle = native_handle(file);
    if (may_replace &&
        SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)RENAME_WITH_FLAGS, &request,
                                   sizeof request))
        return true;
    request.flags = may_replace;
    return check_call(SetFileInformationByHandle(handle, FileRenameInfo, &request, sizeof request));
}

/* Fails if the file is open elsewhere, which an attempt to have it to ourselves shows. */
static cmill_status check_not_open(void *state, file_handle folder, const char *name,
                                   cmill_error *error) {
    (void)folder;
    (void)error;
    const char *const *folder_path = state;
    char path[PATH_CAPACITY];
    wide_path wide;
    if (!cmill_join_path(path, *folder_path, name) || !cmill_wide_path(&wide, path))
        return CMILL_OK;
    HANDLE file = CreateFileW(wide.text, FILE_READ_DATA, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION ? CMILL_CANCELLED : CMILL_OK;
    CloseHandle(file);
    return CMILL_OK;
}

/* The first test finds a program whose current folder this is. */
bool cmill_fs_folder_is_held(const char *path) {
    if (!can_open(path, DELETE) && errno == EBUSY) return true;
    DWORD waited = 0;
    do {
        if (cmill_folder_visit(path, check_not_open, &path, NULL) != CMILL_CANCELLED) return false;
        errno = EBUSY;
    } while (cmill_wait_if_busy(&waited));
    return true;
}

/* Fails if a file would replace a folder. Windows does not let a folder replace even an empty one,
 * so that is deleted here. */
static bool make_way(const char *from, const char *to, bool is_folder) {
    if (is_folder)
        return !cmill_fs_folder_is_held(from) && (cmill_fs_delete_folder(to) || errno == ENOENT);
    file_facts facts;
    if (!cmill_fs_describe_name(to, &facts) || facts.kind != FILE_KIND_FOLDER) return true;
    errno = EISDIR;
    return false;
}

static bool rename_opened(file_handle file, const wide_path *target, bool is_folder) {
    DWORD waited = 0;
    while (!cmill_rename_handle(file, target, !is_folder)) {
        /* Access is also denied if the target, or a file in the folder, is open or mapped. The
         * callers have created files here, so that is the likelier cause. */
        if (errno == EACCES) errno = EBUSY;
        if (!cmill_wait_if_busy(&waited)) return false;
    }
    return true;
}

/* With FILE_FLAG_WRITE_THROUGH, NTFS puts the renaming on the disk before the call returns. */
bool cmill_fs_rename(const char *from, const char *to) {
    file_facts facts;
    wide_path target;
    if (!cmill_fs_describe_name(from, &facts) || !cmill_wide_path(&target, to)) return false;
    const bool is_folder = facts.kind == FILE_KIND_FOLDER;
    if (!make_way(from, to, is_folder)) return false;
    const file_handle file =
        open_existing(from, DELETE, FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_WRITE_THROUGH);
    if (file < 0) return false;
    const bool is_renamed = rename_opened(file, &target, is_folder);
    CloseHandle(native_handle(file));
    return is_renamed;
}

bool cmill_fs_exchange(const char *a, const char *b) {
    (void)a;
    (void)b;
    return false;
}
