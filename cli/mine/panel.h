/* The text of the status panel, which a miner keeps under its events on a terminal. */
#ifndef CMILL_CLI_MINE_PANEL_H
#define CMILL_CLI_MINE_PANEL_H

#include <stdio.h>

/* Writes the panel of the miner `owner`. */
void write_panel(void *owner, FILE *text);

#endif
