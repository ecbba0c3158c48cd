/* Installs the command's signal handlers, on POSIX systems. */
#include "os/signal_calls.h"

#include "os/signals.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static bool inherited_ignoring_pipes;

void write_to_stderr(const char *text) {
    const ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

static void set_handler(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void handle_signals(void) {
    set_handler(SIGINT, on_stop_signal);
    set_handler(SIGTERM, on_stop_signal);
    /* Under nohup, SIGHUP is ignored and has to stay so. */
    if (!is_ignored(SIGHUP)) set_handler(SIGHUP, on_stop_signal);
    inherited_ignoring_pipes = is_ignored(SIGPIPE);
    set_handler(SIGPIPE, SIG_IGN);
    /* A write past the limit on file size then fails, and is reported like a full disk. */
    set_handler(SIGXFSZ, SIG_IGN);
}

static void on_bus_error(int number) {
    (void)number;
    on_mapped_file_fault();
}

void handle_mapped_file_faults(void) {
    set_handler(SIGBUS, on_bus_error);
}

void raise_broken_pipe(void) {
    if (inherited_ignoring_pipes) return;
    set_handler(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
    set_handler(SIGPIPE, SIG_IGN); /* This is reached only if SIGPIPE is blocked. */
}
