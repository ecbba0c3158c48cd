/* Starting a miner afresh in its own process, which is the only cure for some faults of a driver.
 *
 * The miner first stops as it would for a signal. The program is then run again with the same
 * arguments and process id, and learns from its environment what is left to do.
 */
#ifndef CMILL_CLI_MINE_RESTART_H
#define CMILL_CLI_MINE_RESTART_H

#include "mine/miner.h"

/* If this is a restart, replaces the miner's limits with what is left of them. */
void restart_resume(miner *self);

/* Why a restart cannot be had, or NULL. */
const char *restart_obstacle(const miner *self);

/* For a miner that has stopped: whether that was for a restart, and nothing has ended it since. */
bool restart_is_due(const miner *self);

/* For a miner that has been closed. It returns only if it fails, or if a signal has asked to stop.
 */
cmill_status restart_miner(const miner *closed);

#endif
