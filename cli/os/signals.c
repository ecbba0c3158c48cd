#include "os/signals.h"

#include "base/error.h"
#include "framework/failure.h"
#include "os/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int stop_signal;
static atomic_bool deferring, yielding, bar_visible;
static _Atomic double first_signal_time;
static atomic_flag bus_error_reported = ATOMIC_FLAG_INIT;
static failure_line bus_error;
static cmill_error outputs_note;
static atomic_bool has_outputs;
static bool inherited_ignoring_pipes;

static void say(const char *text) {
    const ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

static void on_stop(int number) {
    const double now = monotonic_seconds();
    if (!stop_signal) first_signal_time = now;
    stop_signal = number;
    /* Shells and timeout(1) may deliver one request twice. */
    const bool insists = yielding && now - first_signal_time >= 1;
    if (deferring && !insists) return;
    if (bar_visible) say(WIPE_LINE);
    if (has_outputs) {
        say("checkmill: ");
        say(outputs_note.message);
        say(", but the command was then stopped\n");
    }
    _exit(EXIT_SIGNALLED + number);
}

static void on_bus_error(int number) {
    (void)number;
    /* Several threads may fault at once; the first speaks for all. */
    while (atomic_flag_test_and_set(&bus_error_reported)) pause();
    if (bar_visible) say(WIPE_LINE);
    say(bus_error.text);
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
    if (!is_ignored(SIGHUP)) set_handler(SIGHUP, on_stop); /* nohup has it ignored. */
    inherited_ignoring_pipes = is_ignored(SIGPIPE);
    set_handler(SIGPIPE, SIG_IGN);
    set_handler(SIGXFSZ, SIG_IGN); /* the write then fails, and is reported like a full disk */
}

void defer_stop_signals(void) {
    deferring = true;
}

void stop_deferring_signals(void) {
    deferring = false;
}

void defer_first_stop_signal(void) {
    deferring = yielding = true;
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
    set_handler(SIGPIPE, SIG_IGN); /* The signal may be blocked. */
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

void expect_mapped_files(const char *path, const char *other) {
    cmill_error error;
    const cmill_status status = FAIL_CHANGED(
        &error,
        PATH_FORMAT "%s" PATH_FORMAT " was cut short, or its disk failed, while it was read; "
                    "try again when nothing is writing it",
        path, other ? " or " : "", other ? other : "");
    bus_error = format_failure(status, &error);
    set_handler(SIGBUS, on_bus_error);
}
