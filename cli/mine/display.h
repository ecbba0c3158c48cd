/* Shows a miner's events as they come, and its status. On a terminal the status is a panel that is
 * redrawn below the events, and elsewhere it is a periodic event.
 *
 * The standard streams and the log file each have a thread that writes to them. Nothing else waits
 * for a reader, so a miner keeps working, and can stop, while its output is stuck. */
#ifndef CMILL_CLI_MINE_DISPLAY_H
#define CMILL_CLI_MINE_DISPLAY_H

#include "mine/miner.h"

typedef struct {
    miner *miner;
    event_queue *queue;
    os_thread thread;
    bool was_started, is_closing, has_ended;
    bool has_panel;
    int panel_lines;  /* how many are on the terminal at present */
    double panel_due; /* by the monotonic clock */
} printer;

typedef struct {
    printer streams, log;
    double status_due; /* by the monotonic clock */
} display;

/* Opens the file that --log-file names, if any, to add to its end. */
cmill_status open_log_file(miner *owner);

/* Starts the threads of a miner that has just started. Finish the display even if this fails. */
cmill_status display_start(display *self, miner *owner);

/* Emits the status, if that is due. */
void display_update(display *self);

/* Has the panel erased and the remaining events printed. It returns false if a reader has stopped
 * taking them. That thread then still uses the display and the miner, so neither may be freed. */
bool display_finish(display *self);

#endif
