/* Decides what the command does on a signal. A handler may interrupt any code, so it neither
 * allocates memory nor uses stdio. */
#include "os/signals.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signal_calls.h"
#include "os/terminal.h"

#include <stdatomic.h>

static atomic_int stop_signal;
static atomic_bool deferring, exits_on_second_signal, bar_visible;
static _Atomic double first_signal_time;
static atomic_flag fault_reported = ATOMIC_FLAG_INIT;
static const char *_Atomic fault_line;
static cmill_error outputs_note;
static atomic_bool has_outputs;

void on_stop_signal(int number) {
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
    exit_without_cleanup(EXIT_SIGNALLED + number);
}

void on_mapped_file_fault(void) {
    /* Several threads may fault at once. The first reports it, and the others wait here for the
     * process to end. */
    while (atomic_flag_test_and_set(&fault_reported)) sleep_nanoseconds(1000000000);
    if (bar_visible) write_to_stderr(WIPE_LINE);
    write_to_stderr(fault_line);
    exit_without_cleanup(EXIT_FAULT);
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
    if (!has_outputs) raise_broken_pipe();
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
    fault_line = line;
    handle_mapped_file_faults();
}
