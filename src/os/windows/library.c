/* Loads DLLs. Windows would also search the current folder, where anybody's files may be, so the
 * search is done here. It takes these places, in order:
 *
 *   the folder checkmill-libraries beside the program or DLL that holds this code
 *   the folder of that program or DLL
 *   the folders of the application and the system, and those that the application has added
 *   the folders of PATH that are absolute, which is where CUDA's installer puts cuBLAS
 */
#include "os/library.h"

#include "base/error.h"
#include "os/environment.h"
#include "os/windows/win32.h"

#include <stdio.h>

/* A DLL's own dependencies are looked for beside it, and then in the default folders. */
static HMODULE load_path(const char *path) {
    wide_path wide;
    if (!cmill_wide_path(&wide, path)) return NULL;
    return LoadLibraryExW(wide.text, NULL,
                          LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/* Loads the DLL if the folder has it. If that fails, *code is set to the reason. */
static HMODULE load_from(const char *folder, const char *name, DWORD *code) {
    char path[PATH_CAPACITY];
    if (!cmill_join_path(path, folder, name) || !cmill_path_exists(path)) return NULL;
    HMODULE library = load_path(path);
    if (!library) *code = GetLastError();
    return library;
}

static HMODULE load_from_own_folders(const char *name, DWORD *code) {
    static const char anchor = 0;
    HMODULE self;
    wide_path wide;
    char path[PATH_CAPACITY], folder[PATH_CAPACITY];
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            (const void *)&anchor, &self) ||
        !GetModuleFileNameW(self, wide.text, COUNT_OF(wide.text)) ||
        !cmill_narrow(path, sizeof path, wide.text))
        return NULL;
    cmill_split_path(folder, path);
    HMODULE library = NULL;
    if (cmill_join_path(path, folder, "checkmill-libraries")) library = load_from(path, name, code);
    return library ? library : load_from(folder, name, code);
}

static HMODULE load_from_default_folders(const char *name, DWORD *code) {
    wchar_t wide[NAME_CAPACITY];
    if (!cmill_widen(wide, COUNT_OF(wide), name)) return NULL;
    HMODULE library = LoadLibraryExW(wide, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!library && GetLastError() != ERROR_MOD_NOT_FOUND) *code = GetLastError();
    return library;
}

static HMODULE load_from_search_path(const char *name, DWORD *code) {
    HMODULE library = NULL;
    for (const char *rest = cmill_environment("PATH"); rest && *rest && !library;) {
        char folder[PATH_CAPACITY];
        const size_t length = strcspn(rest, ";\"");
        snprintf(folder, sizeof folder, "%.*s", (int)length, rest);
        /* Shorter roots, such as "C:", depend on the current folder. */
        if (cmill_root_length(folder) > 2) library = load_from(folder, name, code);
        rest += length + strspn(rest + length, ";\"");
    }
    return library;
}

static HMODULE load(const char *name, DWORD *code) {
    if (strpbrk(name, PATH_SEPARATORS)) {
        HMODULE library = load_path(name);
        if (!library) *code = GetLastError();
        return library;
    }
    HMODULE library = load_from_own_folders(name, code);
    if (!library) library = load_from_default_folders(name, code);
    return library ? library : load_from_search_path(name, code);
}

void *cmill_library_open(const char *const *names, cmill_error *error) {
    /* Otherwise a damaged DLL would open a dialog, and wait for someone to close it. */
    DWORD earlier_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &earlier_mode);
    HMODULE library = NULL;
    for (; *names && !library; names++) {
        DWORD code = ERROR_MOD_NOT_FOUND;
        library = load(*names, &code);
        if (!library) cmill_error_format(error, "%s: %s", *names, cmill_message_of(code).text);
    }
    SetThreadErrorMode(earlier_mode, NULL);
    return library;
}

void *cmill_library_find_loaded(const char *name) {
    HMODULE library;
    return GetModuleHandleExA(0, name, &library) ? library : NULL;
}

void *cmill_library_function(void *library, const char *name) {
    return (void *)(uintptr_t)GetProcAddress(library, name);
}
