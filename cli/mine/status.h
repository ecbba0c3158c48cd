/* Works out a miner's rates and totals, and reports them as events or as the text of the status
 * panel. */
#ifndef CMILL_CLI_MINE_STATUS_H
#define CMILL_CLI_MINE_STATUS_H

#include "mine/workers.h"

#include <stdio.h>

/* Records each worker's count of hashes. Call it once a second. */
void sample_rates(miner *self);

/* These return hashes a second, over the last RATE_SECONDS. */
double worker_rate(const worker *self);
double total_rate(const miner *self);

/* Returns the mean time to a find at the present rate, or 0 if that is not known. */
double seconds_to_find(const miner *self);

/* Emits the periodic "status" event. */
void emit_status(miner *self);

/* Emits the "stopped" event, with the totals of the whole run. */
void emit_summary(miner *self);

/* Emits the "restarting" event, which takes the place of the summary. */
void emit_restart(miner *self);

/* Writes the text of the status panel for the miner `owner`. */
void write_panel(void *owner, FILE *text);

#endif
