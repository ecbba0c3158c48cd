/* Writes a miner's figures for Prometheus, and keeps them in the file that --metrics-file names. */
#ifndef CMILL_CLI_MINE_METRICS_H
#define CMILL_CLI_MINE_METRICS_H

#include "mine/miner.h"

#include <stdio.h>

typedef struct {
    miner *miner;
    const char *path; /* NULL if the option was not given */
    bool is_failing;  /* whether the last update failed */
} metrics_file;

/* Writes the metrics of the miner `owner`. */
void write_metrics(void *owner, FILE *text);

/* Replaces the file atomically, with the lock released. It does nothing if there is no path. */
cmill_status metrics_save(const metrics_file *self, cmill_error *error);

/* Works like metrics_save, but a failure only gives a warning, and repeated failures give only
 * one. */
void metrics_update(metrics_file *self);

/* This is the thread that updates the file every few seconds. `state` is the metrics_file. */
void keep_metrics_file(void *state);

#endif
