/* Examines and redirects the standard streams, on POSIX systems. */
#include "os/terminal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

void prepare_standard_streams(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) >= 0) continue;
        /* A file always gets the lowest free descriptor, which is this one. */
        if (open("/dev/null", O_RDONLY) < 0) return;
    }
}

bool discard_standard_output(void) {
    return freopen("/dev/null", "w", stdout) != NULL;
}

bool can_redraw(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

terminal_size measure_terminal(void) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) window = (struct winsize){0};
    return (terminal_size){window.ws_col ? window.ws_col : DEFAULT_COLUMNS,
                           window.ws_row ? window.ws_row : DEFAULT_ROWS};
}
