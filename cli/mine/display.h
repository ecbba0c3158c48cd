/* What the main thread shows while a miner runs: the events as they come, and the status. On a
 * terminal the status is a panel that is redrawn below the events, and elsewhere it is a periodic
 * event. */
#ifndef CMILL_CLI_MINE_DISPLAY_H
#define CMILL_CLI_MINE_DISPLAY_H

#include "mine/miner.h"

typedef struct {
    miner *miner;
    bool has_panel;
    int panel_lines;              /* how many are on the terminal at present */
    double panel_due, status_due; /* by the monotonic clock */
} display;

/* Sets up the display of a miner that has just started. */
display display_create(miner *owner);

/* Prints any waiting events, and the status if that is due. It releases the lock while it writes.
 */
void display_refresh(display *self);

/* Erases the panel, and prints the remaining events. */
void display_finish(display *self);

#endif
