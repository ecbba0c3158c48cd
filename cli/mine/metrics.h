/* Keeps a miner's figures in the file that --metrics-file names, for Prometheus to collect. */
#ifndef CMILL_CLI_MINE_METRICS_H
#define CMILL_CLI_MINE_METRICS_H

#include "mine/miner.h"

typedef struct {
    miner *miner;
    const char *path; /* NULL if the option was not given */
    bool is_failing;  /* whether the last update failed */
} metrics_file;

/* Fails if --metrics-file names a file that serves another purpose. Call it before the journal is
 * opened, so that a refusal changes nothing. A journal that is created later is still safe, since
 * every save checks the path again. */
cmill_status check_metrics_path(const invocation *use);

/* Replaces the file atomically, with the lock released. It does nothing if there is no path. */
cmill_status metrics_save(const metrics_file *self, cmill_error *error);

/* Works like metrics_save, but a failure only gives a warning, and repeated failures give only
 * one. */
void metrics_update(metrics_file *self);

#endif
