/* Restarts a miner within its own process, which is the only cure for some faults of a driver.
 *
 * The miner first stops as it would for a signal. The program is then run again with the same
 * arguments and process id, and reads from its environment what is left to do. */
#ifndef CMILL_CLI_MINE_RESTART_H
#define CMILL_CLI_MINE_RESTART_H

#include "mine/miner.h"

/* If this run is a restart, replaces the miner's limits with what was left of them. */
void restart_resume(miner *self);

/* Returns the reason why the miner cannot restart, or NULL if it can. */
const char *restart_obstacle(const miner *self);

/* Returns whether a miner has stopped in order to restart, and no failure, signal or limit has
 * ended its run since. */
bool restart_is_due(const miner *self);

/* Restarts a miner that has been closed. It returns only if it fails, or if a stop signal has
 * arrived. */
cmill_status restart_miner(const miner *closed);

#endif
