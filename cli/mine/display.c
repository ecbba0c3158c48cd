/* Prints a miner's events, and draws its status panel with ANSI escape codes. */
#include "mine/display.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/memory_stream.h"
#include "os/terminal.h"

#include <stdlib.h>
#include <string.h>

/* These are the seconds between drawings of the panel, and between status events. */
#define PANEL_PERIOD 0.5
#define STATUS_PERIOD 10.0

display display_create(miner *owner) {
    const invocation *use = owner->use;
    return (display){.miner = owner,
                     .has_panel = can_redraw() && !use->json && !option_value(use, "--quiet"),
                     .status_due = owner->started + STATUS_PERIOD};
}

static void wipe_panel(display *self) {
    if (self->panel_lines == 0) return;
    miner_unlock(self->miner);
    fprintf(stderr, "\r\033[%dA\033[J", self->panel_lines);
    miner_lock(self->miner);
    self->panel_lines = 0;
}

/* Draws the panel over the previous one. It is cut to the terminal's size, since a line that
 * wrapped, or scrolled off the top, could not be redrawn. */
static void draw_panel(display *self) {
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

void display_refresh(display *self) {
    miner *owner = self->miner;
    if (!self->has_panel && take_turn_if_due(&self->status_due, STATUS_PERIOD)) emit_status(owner);
    if (events_are_waiting(owner)) {
        wipe_panel(self);
        events_print(owner);
    }
    if (!self->has_panel) return;
    if (take_turn_if_due(&self->panel_due, PANEL_PERIOD) || self->panel_lines == 0)
        draw_panel(self);
}

void display_finish(display *self) {
    wipe_panel(self);
    while (events_are_waiting(self->miner)) events_print(self->miner);
}
