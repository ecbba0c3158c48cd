/* The main thread of a miner. It reads the common options, starts the other threads, prints their
 * events until they end, and then reports the totals or restarts. */
#include "mine/run.h"

#include "framework/arguments.h"
#include "mine/display.h"
#include "mine/events.h"
#include "mine/metrics.h"
#include "mine/restart.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These are the seconds between checks for a signal, and between updates of the metrics file. */
#define SIGNAL_POLL 0.05
#define METRICS_PERIOD 5.0

const option miner_options[] = {
    {"--seconds", "S", "stop after this long", 0},
    {"--solutions", "N", "stop after this many accepted finds", 0},
    {"--config", "FILE", "more options, a NAME = VALUE on each line", OPTION_ONCE},
    {"--metrics-file", "FILE", "keep Prometheus metrics in this file", 0},
    TIMEOUT_OPTION,
    CA_FILE_OPTION,
    {0},
};

/* Samples the rates once a second, and keeps the metrics file up to date. This has its own thread,
 * since the main thread may be stuck in a write. */
static void track_rates(void *state) {
    metrics_file *metrics = state;
    miner *owner = metrics->miner;
    double metrics_due = owner->started + 1;
    while (!miner_is_stopping(owner)) {
        sample_rates(owner);
        miner_sleep(owner, 1);
        const double now = monotonic_seconds();
        if (now >= metrics_due || owner->stopping) {
            metrics_due = now + METRICS_PERIOD;
            metrics_update(metrics);
        }
    }
}

static void emit_start(miner *self) {
    json_t *ids = json_array();
    char list[700] = "";
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        if (each->is_standby) continue;
        ids = with_item(ids, json_string(each->info.id));
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s (%s)", used ? ", " : "", each->info.id,
                 each->info.name);
    }
    emit(self, EVENT_INFO, "started",
         json_pack("{s:s, s:s, s:o}", "workload", self->workload, "version", cmill_version(),
                   "devices", ids),
         "checkmill %s mines %s on %s", cmill_version(), self->workload, list);
}

/* Keeps the display up to date until every other thread has ended. */
static void wait_for_threads(display *self) {
    miner *owner = self->miner;
    bool said_stopping = false;
    while (owner->threads_running > 0) {
        if (miner_is_stopping(owner) && !said_stopping && pending_stop_signal() &&
            monotonic_seconds() > owner->stopped_at + 1.5) {
            said_stopping = true;
            emit(owner, EVENT_INFO, "stopping", NULL,
                 "waiting for the server's last answers; a second Ctrl-C ends this at once");
        }
        display_refresh(self);
        if (owner->threads_running > 0 && !events_are_waiting(owner))
            miner_wait(owner, SIGNAL_POLL);
    }
    miner_join_all(owner);
}

static cmill_status mine(miner *owner, const mining_plan *plan, void *state) {
    invocation *use = owner->use;
    double seconds = INFINITY;
    TRY(read_seconds(use, "--seconds", &seconds));
    TRY(read_integer(use, "--solutions", 1, UINT64_MAX, &owner->wanted_solutions));
    TRY(check_metrics_path(use));
    TRY(workers_create(owner));
    TRY(plan->open(owner, state));
    owner->started = monotonic_seconds();
    owner->deadline = owner->started + seconds;
    restart_resume(owner);
    display shown = display_create(owner);
    metrics_file metrics = {.miner = owner, .path = option_value(use, "--metrics-file")};
    TRY(metrics_save(&metrics, use->error));

    emit_start(owner);
    plan->connect(state);
    workers_start(owner, plan->hash, state);
    miner_spawn(owner, track_rates, &metrics);
    wait_for_threads(&shown);

    use->answer_is_no = owner->solutions < owner->wanted_solutions;
    if (!restart_is_due(owner)) owner->restart_for = NULL;
    if (!owner->restart_for && (use->answer_is_no || !owner->wanted_solutions))
        workers_require_one(owner);
    metrics_update(&metrics);
    if (owner->restart_for)
        emit_restart(owner);
    else
        emit_summary(owner);
    display_finish(&shown);
    return owner->failure;
}

cmill_status miner_open(miner *self, invocation *use, const char *workload) {
    *self = (miner){.use = use,
                    .workload = workload,
                    .timeout = 10,
                    .deadline = INFINITY,
                    .lock = MUTEX_INITIALIZER,
                    .changed = CONDITION_INITIALIZER,
                    .events = events_create()};
    miner_lock(self);
    if (!self->events) return FAIL_MEMORY(use->error, "the events");
    return read_seconds(use, "--timeout", &self->timeout);
}

void miner_close(miner *self) {
    miner_unlock(self);
    workers_destroy(self);
    events_destroy(self->events);
    condition_destroy(&self->changed);
    mutex_destroy(&self->lock);
}

cmill_status run_miner(invocation *use, const mining_plan *plan) {
    defer_first_stop_signal();
    note_inherited_files();
    /* Jansson seeds its hash function on first use, so do that before threads can race for it. */
    json_object_seed(0);
    void *state = calloc(1, plan->state_size);
    if (!state) return FAIL_MEMORY(use->error, "the miner");
    miner owner;
    cmill_status status = miner_open(&owner, use, plan->name);
    if (status == CMILL_OK) status = mine(&owner, plan, state);
    plan->close(state);
    miner_close(&owner);
    free(state);
    return status == CMILL_OK && owner.restart_for ? restart_miner(&owner) : status;
}
