/* The command's signal handlers, on POSIX systems. A handler may interrupt any code, so it neither
 * allocates memory nor uses stdio. */
#include "os/signals.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/terminal.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int stop_signal;
static atomic_bool deferring, exits_on_second_signal, bar_visible;
static _Atomic double first_signal_time;
static atomic_flag bus_error_reported = ATOMIC_FLAG_INIT;
static const char *_Atomic bus_error_line;
static cmill_error outputs_note;
static atomic_bool has_outputs;
static bool inherited_ignoring_pipes;

static void write_to_stderr(const char *text) {
    const ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

static void on_stop(int number) {
    const double now = monotonic_seconds();
    if (!stop_signal) first_signal_time = now;
    stop_signal = number;
    /* Shells and timeout(1) may deliver one request twice, so a repeat within a second does not
     * count as a second request. */
    const bool is_second_request = exits_on_second_signal && now - first_signal_time >= 1;
    if (deferring && !is_second_request) return;
    if (bar_visible) write_to_stderr(WIPE_LINE);
    if (has_outputs) {
        write_to_stderr("checkmill: ");
        write_to_stderr(outputs_note.message);
        write_to_stderr(", but the command was then stopped\n");
    }
    _exit(EXIT_SIGNALLED + number);
}

static void on_bus_error(int number) {
    (void)number;
    /* Several threads may fault at once. The first reports it, and the others wait here for the
     * process to end. */
    while (atomic_flag_test_and_set(&bus_error_reported)) pause();
    if (bar_visible) write_to_stderr(WIPE_LINE);
    write_to_stderr(bus_error_line);
    _exit(EXIT_FAULT);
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
    set_handler(SIGINT, on_stop);
    set_handler(SIGTERM, on_stop);
    /* Under nohup, SIGHUP is ignored and has to stay so. */
    if (!is_ignored(SIGHUP)) set_handler(SIGHUP, on_stop);
    inherited_ignoring_pipes = is_ignored(SIGPIPE);
    set_handler(SIGPIPE, SIG_IGN);
    /* A write past the limit on file size then fails, and is reported like a full disk. */
    set_handler(SIGXFSZ, SIG_IGN);
}

void defer_stop_signals(void) {
    deferring = true;
}

void stop_deferring_signals(void) {
    deferring = false;
}

void defer_first_stop_signal(void) {
    exits_on_second_signal = true;
    deferring = true;
}

void note_outputs_written(const char *name, const char *other) {
    if (name && other)
        cmill_error_format(&outputs_note,
                           PATH_FORMAT " and " PATH_FORMAT " are complete and have been written",
                           name, other);
    else if (name || other)
        cmill_error_format(&outputs_note, PATH_FORMAT " is complete and has been written",
                           name ? name : other);
    has_outputs = name || other;
}

const char *outputs_written(void) {
    return has_outputs ? outputs_note.message : NULL;
}

void end_by_broken_pipe(void) {
    if (has_outputs || inherited_ignoring_pipes) return;
    set_handler(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
    set_handler(SIGPIPE, SIG_IGN); /* This is reached only if SIGPIPE is blocked. */
}

int pending_stop_signal(void) {
    return stop_signal;
}

void note_stop_signal(int number) {
    stop_signal = number;
}

void note_progress_bar(bool visible) {
    bar_visible = visible;
}

void exit_on_mapped_file_fault(const char *line) {
    bus_error_line = line;
    set_handler(SIGBUS, on_bus_error);
}
