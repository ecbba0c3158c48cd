/* Prints a miner's events, and draws its status panel with ANSI escape codes. */
#include "mine/display.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/output_paths.h"
#include "mine/panel.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/signals.h"
#include "os/streams.h"
#include "os/system_error.h"
#include "os/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* These are the seconds between drawings of the panel, and between status events. */
#define PANEL_PERIOD 0.5
#define STATUS_PERIOD 10.0
/* At the end, a reader that takes no line for this long is given up. */
#define READER_PATIENCE_SECONDS 2.0

cmill_status open_log_file(miner *owner) {
    const invocation *use = owner->use;
    const char *path = option_value(use, "--log-file");
    if (!path) return CMILL_OK;
    TRY(check_output_path(use, "--log-file"));
    FILE *file = open_to_append(path);
    if (!file)
        return cmill_fail_in(use->error, cmill_fail_errno(use->error, errno, "write", path),
                             "--log-file");
    owner->log = events_create(file);
    return owner->log ? CMILL_OK : FAIL_MEMORY(use->error, "the log");
}

static void wipe_panel(printer *self) {
    if (self->panel_lines == 0) return;
    miner_unlock(self->miner);
    fprintf(stderr, "\r\033[%dA\033[J", self->panel_lines);
    miner_lock(self->miner);
    self->panel_lines = 0;
}

/* Draws the panel over the previous one. It is cut to the terminal's size, since a line that
 * wrapped, or scrolled off the top, could not be redrawn. */
static void draw_panel(printer *self) {
    char *text = capture_text(write_panel, self->miner);
    if (!text) return;
    miner_unlock(self->miner);
    const terminal_size size = measure_terminal();
    if (self->panel_lines > 0) fprintf(stderr, "\r\033[%dA", self->panel_lines);
    self->panel_lines = 0;
    for (const char *line = text; *line && self->panel_lines < size.rows - 1; self->panel_lines++) {
        const size_t length = strcspn(line, "\n");
        fprintf(stderr, "%.*s\033[K\n", (int)min_u64(length, (uint64_t)size.columns - 1), line);
        line += length + 1;
    }
    free(text);
    miner_lock(self->miner);
}

/* Returns whether the time *due has come. If it has, the next one is set. */
static bool take_turn_if_due(double *due, double period) {
    const double now = monotonic_seconds();
    if (now < *due) return false;
    *due = now + period;
    return true;
}

static void *keep_printing(void *state) {
    printer *self = state;
    miner *owner = self->miner;
    miner_lock(owner);
    while (!self->is_closing || events_are_waiting(self->queue)) {
        if (events_are_waiting(self->queue)) {
            wipe_panel(self);
            events_print(owner, self->queue);
        }
        if (self->has_panel && !self->is_closing &&
            (take_turn_if_due(&self->panel_due, PANEL_PERIOD) || self->panel_lines == 0))
            draw_panel(self);
        if (!self->is_closing && !events_are_waiting(self->queue)) miner_wait(owner, PANEL_PERIOD);
    }
    wipe_panel(self);
    self->has_ended = true;
    miner_notify_all(owner);
    miner_unlock(owner);
    return NULL;
}

static cmill_status start_printer(printer *self) {
    self->was_started = cmill_thread_start(&self->thread, WORKER_STACK_SIZE, keep_printing, self);
    return self->was_started ? CMILL_OK : FAIL_MEMORY(self->miner->use->error, "a thread");
}

cmill_status display_start(display *self, miner *owner) {
    const invocation *use = owner->use;
    *self = (display){
        .streams = {.miner = owner,
                    .queue = owner->events,
                    .has_panel = can_redraw() && !use->json && !option_value(use, "--quiet")},
        .log = {.miner = owner, .queue = owner->log},
        .status_due = owner->started + STATUS_PERIOD};
    TRY(start_printer(&self->streams));
    return owner->log ? start_printer(&self->log) : CMILL_OK;
}

void display_update(display *self) {
    miner *owner = self->streams.miner;
    if (!take_turn_if_due(&self->status_due, STATUS_PERIOD)) return;
    if (!self->streams.has_panel)
        emit_status(owner, EVENT_INFO);
    else if (owner->log)
        emit_status(owner, EVENT_DETAIL);
}

/* Waits for a printer's thread to end, for as long as it makes progress. If it has `the_only_copy`
 * of a result, it is given up only after a signal. */
static bool finish_printer(printer *self, bool the_only_copy) {
    if (!self->was_started) return true;
    self->is_closing = true;
    miner_notify_all(self->miner);
    double deadline = monotonic_seconds() + READER_PATIENCE_SECONDS;
    while (!self->has_ended) {
        if (monotonic_seconds() > deadline && (!the_only_copy || pending_stop_signal()))
            return false;
        const uint64_t written = events_written(self->queue);
        miner_wait(self->miner, 0.1);
        if (events_written(self->queue) != written)
            deadline = monotonic_seconds() + READER_PATIENCE_SECONDS;
    }
    thread_join(self->thread);
    return true;
}

bool display_finish(display *self) {
    const miner *owner = self->streams.miner;
    if (!owner) return true;
    const bool is_logged = finish_printer(&self->log, false);
    return finish_printer(&self->streams, owner->solutions > 0 && !owner->state_folder) &&
           is_logged;
}
