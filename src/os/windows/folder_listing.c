/* Lists the entries of a folder with FindFirstFileExW. */
#include "os/folder_listing.h"

#include "os/system_error.h"
#include "os/windows/win32.h"

static cmill_status visit_entries(const char *path, file_handle folder, entry_visitor *visit,
                                  void *state, cmill_error *error) {
    char pattern[PATH_CAPACITY], name[NAME_CAPACITY];
    wide_path wide;
    if (!cmill_join_path(pattern, path, "*") || !cmill_wide_path(&wide, pattern))
        return cmill_fail_errno(error, errno, "read", path);
    WIN32_FIND_DATAW entry;
    HANDLE listing =
        FindFirstFileExW(wide.text, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, 0);
    bool has_entry = listing != INVALID_HANDLE_VALUE;
    cmill_status status = CMILL_OK;
    while (has_entry && status == CMILL_OK) {
        cmill_narrow(name, sizeof name, entry.cFileName);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = visit(state, folder, name, error);
        has_entry = FindNextFileW(listing, &entry);
    }
    /* The top folder of an empty drive has not even the entry ".". */
    const DWORD code = GetLastError();
    if (status == CMILL_OK && code != ERROR_NO_MORE_FILES && code != ERROR_FILE_NOT_FOUND)
        status = cmill_fail_errno(error, cmill_errno_of(code), "read", path);
    if (listing != INVALID_HANDLE_VALUE) FindClose(listing);
    return status;
}

cmill_status cmill_folder_visit(const char *path, entry_visitor *visit, void *state,
                                cmill_error *error) {
    const file_handle folder = cmill_fs_open(path, ACCESS_FOLDER);
    if (folder < 0) return cmill_fail_errno(error, errno, "read", path);
    file_facts facts;
    const cmill_status status = cmill_fs_describe(folder, &facts) && facts.kind != FILE_KIND_FOLDER
                                    ? cmill_fail_errno(error, ENOTDIR, "read", path)
                                    : visit_entries(path, folder, visit, state, error);
    cmill_fs_close(folder);
    return status;
}

bool cmill_folder_describe_entry(file_handle folder, const char *name, file_facts *facts) {
    return cmill_describe_and_close(cmill_open_relative(folder, name, FILE_READ_ATTRIBUTES), facts);
}
