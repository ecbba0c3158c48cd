/* A miner's figures, and the three ways to show them: an event, a panel and a metrics file. */
#ifndef CMILL_CLI_MINE_STATUS_H
#define CMILL_CLI_MINE_STATUS_H

#include "mine/workers.h"

#include <stdio.h>

/* Once a second. */
void sample_rates(miner *self);

/* Hashes a second, over the last RATE_SECONDS. */
double worker_rate(const worker *self);
double total_rate(const miner *self);

/* "hashing", "building", "idle", "standby" or "failed". */
const char *worker_activity(const worker *self);

/* The mean time to a find at the present rate; 0 if that is not known. */
double seconds_to_find(const miner *self);

void emit_status(miner *self);
void emit_summary(miner *self);
void emit_restart(miner *self); /* in place of the summary */

/* These write a text, which is then put in place without the lock. */
void write_panel(void *owner, FILE *text);
void write_metrics(void *owner, FILE *text);

#endif
