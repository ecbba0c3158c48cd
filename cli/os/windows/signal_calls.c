/* Treats the console's events as stop signals, and a failed read of a mapped file as SIGBUS. */
#include "os/signal_calls.h"

#include "os/process.h"
#include "os/signals.h"

#include <string.h>
#include <windows.h>

/* The exit statuses have the same numbers as on POSIX systems. */
enum { AS_SIGHUP = 1, AS_SIGINT = 2, AS_SIGPIPE = 13, AS_SIGTERM = 15 };

/* Windows runs this on a thread of its own. When the console is closed, it ends the process as soon
 * as this returns, or else after about five seconds. The thread therefore stays here, and the
 * command has that long to finish. A shutdown is the same, except that a process which has loaded
 * user32.dll, as libcurl does, is ended without an event. */
static BOOL WINAPI on_console_event(DWORD event) {
    /* Only a service gets this event, and it gets it whoever logs off. */
    if (event == CTRL_LOGOFF_EVENT) return TRUE;
    if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
        on_stop_signal(event == CTRL_C_EVENT ? AS_SIGINT : AS_SIGTERM);
        return TRUE;
    }
    on_stop_signal(event == CTRL_CLOSE_EVENT ? AS_SIGHUP : AS_SIGTERM);
    Sleep(INFINITE);
    return TRUE;
}

void handle_signals(void) {
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_IN_PAGE_ERROR)
        on_mapped_file_fault();
    return EXCEPTION_CONTINUE_SEARCH;
}

void handle_mapped_file_faults(void) {
    AddVectoredExceptionHandler(TRUE, on_exception);
}

void raise_broken_pipe(void) {
    exit_without_cleanup(EXIT_SIGNALLED + AS_SIGPIPE);
}

void write_to_stderr(const char *text) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)strlen(text), &written, NULL);
}
