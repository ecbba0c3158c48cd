/* Ends, identifies and restarts the process, on Windows.
 *
 * A process cannot replace itself here, and a driver releases a card only when the process ends. So
 * a command that may restart runs as a child of the process that the user started. That parent only
 * waits, and starts the child again if the child has left a request in the memory that they share.
 */
#include "os/process.h"

#include "base/error.h"
#include "os/environment.h"
#include "os/signals.h"
#include "os/windows/console.h"
#include "os/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

/* This variable gives the child its parent's id. */
#define PARENT_VARIABLE "CHECKMILL_PARENT"

enum { SETTING_SIZE = 512 };

static DWORD parent_id;
/* In the child, this is the shared memory. It holds the setting for a restart, or is empty. */
static char *restart_setting;

/* The C runtime has this function, but MinGW-w64 10 does not declare it. */
int _configure_wide_argv(int mode); /* NOLINT(bugprone-reserved-identifier) */
enum { WITHOUT_PATTERNS = 1 };

/* An account that has been given this right still starts each process with it turned off. */
static void enable_large_pages(void) {
    HANDLE token;
    TOKEN_PRIVILEGES wanted = {.PrivilegeCount = 1,
                               .Privileges[0].Attributes = SE_PRIVILEGE_ENABLED};
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) return;
    if (LookupPrivilegeValueW(NULL, L"SeLockMemoryPrivilege", &wanted.Privileges[0].Luid))
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
    CloseHandle(token);
}

char **start_process(char **arguments) {
    enable_large_pages();
    /* A dialog about a missing disk would stop an unattended run. */
    SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);
    /* The DLLs that are loaded later are not to look for others in the current folder either. */
    SetDllDirectoryW(L"");
    /* The runtime's own patterns are not expanded, since they have no order and no brackets. */
    if (_configure_wide_argv(WITHOUT_PATTERNS) != 0) return NULL;
    wchar_t **wide = *__p___wargv();
    size_t count = 0;
    while (wide[count]) count++;
    arguments = calloc(count + 1, sizeof *arguments);
    bool has_all = arguments != NULL;
    for (size_t i = 0; i < count && has_all; i++) {
        arguments[i] = cmill_narrow_copy(wide[i]);
        has_all = arguments[i] != NULL;
    }
    return has_all ? arguments : NULL; /* NOLINT(clang-analyzer-unix.Malloc): the process ends */
}

/* ExitProcess would still call every DLL, and a driver that is stuck might not return. */
void exit_without_cleanup(int exit_status) {
    restore_console();
    for (;;) TerminateProcess(GetCurrentProcess(), (UINT)exit_status);
}

long process_id(void) {
    return (long)(restart_setting ? parent_id : GetCurrentProcessId());
}

uint64_t hash_of_allowed_cpus(uint32_t expected_count) {
    (void)expected_count;
    return 0;
}

/* Maps the memory that the parent creates and the child opens. Both keep it until they end. */
static char *map_setting(bool is_parent) {
    char name[64];
    snprintf(name, sizeof name, "Local\\checkmill-restart-%lu", parent_id);
    HANDLE memory = is_parent ? CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                                   SETTING_SIZE, name)
                              : OpenFileMappingA(FILE_MAP_WRITE, FALSE, name);
    return memory ? MapViewOfFile(memory, FILE_MAP_WRITE, 0, 0, SETTING_SIZE) : NULL;
}

/* Puts this process in a job, which its children inherit. When the process ends, for whatever
 * reason, the job's handle is closed and Windows ends them too. */
static bool end_children_with_this_process(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    return job &&
           SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits,
                                   sizeof limits) &&
           AssignProcessToJobObject(job, GetCurrentProcess());
}

/* Runs this program with the same arguments and streams. Returns false if it could not start. */
static bool run_child(DWORD *exit_status) {
    wide_path program;
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    wchar_t *line = _wcsdup(GetCommandLineW()); /* CreateProcessW may write to it. */
    const bool has_started =
        line && GetModuleFileNameW(NULL, program.text, COUNT_OF(program.text)) &&
        CreateProcessW(program.text, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child);
    free(line);
    if (!has_started) return false;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, exit_status);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return true;
}

/* Runs children until one ends without asking for another. Ctrl-C reaches every process of the
 * console, so the parent need not pass it on. It returns only if no child could be started. */
static void run_children(char *childs_setting) {
    defer_stop_signals();
    DWORD exit_status;
    bool has_run = run_child(&exit_status);
    if (!has_run) {
        stop_deferring_signals();
        return;
    }
    while (has_run && *childs_setting && !pending_stop_signal()) {
        childs_setting[SETTING_SIZE - 1] = '\0';
        _putenv(childs_setting);
        *childs_setting = '\0';
        has_run = run_child(&exit_status);
    }
    if (!has_run)
        fprintf(stderr, "checkmill: cannot restart: %s\n", cmill_message_of(GetLastError()).text);
    exit_without_cleanup(has_run ? (int)exit_status : EXIT_FAULT);
}

void prepare_for_restart(void) {
    const char *parent = cmill_environment(PARENT_VARIABLE);
    if (parent) {
        parent_id = strtoul(parent, NULL, 10);
        restart_setting = map_setting(false);
        return;
    }
    parent_id = GetCurrentProcessId();
    char id[16], *childs_setting = map_setting(true);
    snprintf(id, sizeof id, "%lu", parent_id);
    if (childs_setting && end_children_with_this_process() &&
        SetEnvironmentVariableA(PARENT_VARIABLE, id))
        run_children(childs_setting);
}

cmill_status restart_process(char *const *arguments, char *setting, cmill_error *error) {
    if (!restart_setting)
        return FAIL(error, CMILL_ERROR_IO,
                    "cannot restart " PATH_FORMAT ", which could not start a second process",
                    arguments[0]);
    snprintf(restart_setting, SETTING_SIZE, "%s", setting);
    exit_without_cleanup(0);
}
