/* Works out a miner's rates and totals, and reports them as events. */
#ifndef CMILL_CLI_MINE_STATUS_H
#define CMILL_CLI_MINE_STATUS_H

#include "framework/progress.h"
#include "mine/events.h"
#include "mine/workers.h"

#include <inttypes.h>

/* Records each worker's count of hashes. Call it once a second. */
void sample_rates(miner *self);

/* These return hashes a second, over the last RATE_SECONDS. */
double worker_rate(const worker *self);
double total_rate(const miner *self);

/* Returns a card's rate divided by its power, or NAN if that is not known. */
double hashes_per_joule(const worker *self);

/* Returns the mean time to a find at the present rate, or 0 if that is not known. */
double seconds_to_find(const miner *self);

/* A number about the job or the server, which the status and the metrics both have. */
typedef struct {
    const char *name, *help;
    double (*of)(const miner *self); /* NAN if it is not known */
} job_figure;

enum { JOB_FIGURE_COUNT = 4 };
extern const job_figure job_figures[JOB_FIGURE_COUNT];

/* Formats a number with a prefix before its unit, as in "2.48 MH/s". */
figure_text format_scaled(double value, const char *unit);

/* These give the words for what a device is doing, and for the mean time to a find. */
short_text describe_worker(const worker *self);
figure_text describe_wait(const miner *self);

#define VERDICTS_FORMAT "%" PRIu64 " accepted, %" PRIu64 " rejected, %" PRIu64 " stale"
#define VERDICTS_OF(self)                                                                          \
    (self)->verdicts[ACCEPTED], (self)->verdicts[REJECTED], (self)->verdicts[STALE]

/* Emits the periodic "status" event. */
void emit_status(miner *self, event_kind kind);

/* Returns the "status" event as JSON for the caller to free, or NULL if memory ran out. */
char *format_status(const miner *self);

/* Emits the "stopped" event, with the totals of the whole run. */
void emit_summary(miner *self);

/* Emits the "restarting" event, which takes the place of the summary. */
void emit_restart(miner *self);

#endif
