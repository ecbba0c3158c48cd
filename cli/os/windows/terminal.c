/* Examines and prepares the standard streams and the console, on Windows. */
#include "os/terminal.h"

#include "os/windows/console.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/* These are the console's settings as they were found, or 0 if there is no console. A
 * setting that was right already is left alone at the end, since it may be the work of another
 * program in the same pipeline, which will restore it. */
static UINT earlier_code_page;
static DWORD earlier_mode;
static bool understands_escapes;

void restore_console(void) {
    if (earlier_code_page && earlier_code_page != CP_UTF8) SetConsoleOutputCP(earlier_code_page);
    if (understands_escapes && !(earlier_mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING))
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), earlier_mode);
}

/* What is still in the buffer must reach the console while that expects UTF-8. */
static void flush_and_restore(void) {
    fflush(stdout);
    restore_console();
}

/* The C runtime keeps the first three descriptors for the standard streams, even if they are
 * closed, so they need no placeholders. */
void prepare_standard_streams(void) {
    for (int descriptor = 0; descriptor < 3; descriptor++)
        if (_get_osfhandle(descriptor) >= 0) _setmode(descriptor, _O_BINARY);
    HANDLE messages = GetStdHandle(STD_ERROR_HANDLE);
    const DWORD escapes = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;
    understands_escapes =
        GetConsoleMode(messages, &earlier_mode) && SetConsoleMode(messages, earlier_mode | escapes);
    if (_isatty(_fileno(stdout)) || _isatty(_fileno(stderr)))
        earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page) SetConsoleOutputCP(CP_UTF8);
    atexit(flush_and_restore);
}

bool discard_standard_output(void) {
    return freopen("NUL", "wb", stdout) != NULL;
}

bool can_redraw(void) {
    return understands_escapes;
}

terminal_size measure_terminal(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen))
        return (terminal_size){DEFAULT_COLUMNS, DEFAULT_ROWS};
    const SMALL_RECT window = screen.srWindow;
    return (terminal_size){window.Right - window.Left + 1, window.Bottom - window.Top + 1};
}
