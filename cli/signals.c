#include "signals.h"

#include "base/error.h"
#include "failure.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int stop_signal;
static atomic_bool deferring, yielding, bar_visible;
static _Atomic double first_signal_time;
static atomic_flag bus_error_reported = ATOMIC_FLAG_INIT;
static failure_line bus_error;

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

void handle_signals(void) {
    set_handler(SIGINT, on_stop);
    set_handler(SIGTERM, on_stop);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        set_handler(SIGHUP, on_stop);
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
    set_handler(SIGPIPE, SIG_IGN);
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
