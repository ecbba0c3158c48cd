/* The main thread of a miner. It reads the common options, starts the other threads, watches over
 * them until they end, and then reports the totals or restarts. */
#include "mine/run.h"

#include "framework/arguments.h"
#include "framework/failure.h"
#include "mine/display.h"
#include "mine/heat.h"
#include "mine/metrics.h"
#include "mine/output_paths.h"
#include "mine/restart.h"
#include "mine/status.h"
#include "mine/status_port.h"
#include "mine/watchdog.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These are the seconds between checks for a signal. */
#define SIGNAL_POLL 0.05
/* A call of libcurl returns within a tenth of a second, unless a name lookup hangs in it. After a
 * stop, threads that stay in one for this long are given up. */
#define STUCK_SECONDS 1.5

const option miner_options[] = {
    {"--seconds", "S", "stop after this long", 0},
    {"--solutions", "N", "stop after this many accepted finds", 0},
    {"--config", "FILE", "more options, a NAME = VALUE on each line", OPTION_ONCE},
    {"--temp-limit", "HIGH[:LOW]", "pause a card at HIGH degrees C, until LOW (default: HIGH - 10)",
     0},
    {"--memory-temp-limit", "HIGH[:LOW]", "likewise for a card's memory", 0},
    {"--api-bind", "HOST:PORT", "answer GET /status and GET /metrics there", 0},
    {"--api-allow-host", "NAMES", "more names for that host; use commas", OPTION_ONCE},
    {"--metrics-file", "FILE", "keep Prometheus metrics in this file", 0},
    {"--log-file", "FILE", "add every event to this file too", 0},
    {"--log-protocol", NULL, "log each message to and from a server, without its secrets", 0},
    CONNECTION_OPTIONS,
    {0},
};

const option_aliases miner_aliases[] = {MINER_ALIASES, {0}};

/* Everything that one run of a miner has. */
typedef struct {
    miner miner;
    const mining_plan *plan;
    void *state; /* the workload's */
    char state_folder[PATH_CAPACITY];
    heat_limits heat;
    watchdog watchdog;
    display display;
    metrics_file metrics;
    status_port port;
} mining_run;

static void emit_start(mining_run *run) {
    miner *self = &run->miner;
    json_t *ids = json_array();
    char list[500] = "";
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        if (each->is_standby) continue;
        ids = with_item(ids, json_string(each->info.id));
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s (%s)", used ? ", " : "", each->info.id,
                 each->info.name);
    }
    json_t *fields = json_pack("{s:s, s:s, s:o}", "workload", self->workload, "version",
                               cmill_version(), "devices", ids);
    const char *folder = run->state_folder;
    if (*folder) fields = with_member(fields, "state", json_escaped(folder));
    emit(self, EVENT_INFO, "started", fields, "checkmill %s mines %s on %s%s%s", cmill_version(),
         self->workload, list, *folder ? "; its journal is in " : "", folder);
    if (*run->port.url)
        emit(self, EVENT_INFO, "listening", json_pack("{s:s}", "url", run->port.url),
             "the status is at %s/status", run->port.url);
}

/* Samples the rates, and looks after the cards and the credited work, until the miner stops. */
static void supervise(mining_run *run) {
    miner *owner = &run->miner;
    double sample_due = 0;
    while (!miner_is_stopping(owner)) {
        if (monotonic_seconds() >= sample_due) {
            sample_due = monotonic_seconds() + 1;
            sample_rates(owner);
        }
        check_heat(owner, &run->heat);
        watchdog_check(&run->watchdog, owner);
        display_update(&run->display);
        miner_sleep(owner, SIGNAL_POLL);
    }
}

/* Waits until every thread has ended, or those that are left are stuck. */
static void wait_for_threads(miner *owner) {
    bool said_stopping = false;
    double stuck_seconds = 0;
    while (owner->threads_running > 0 && stuck_seconds < STUCK_SECONDS) {
        const double before = monotonic_seconds();
        if (!said_stopping && pending_stop_signal() && before > owner->stopped_at + 1.5) {
            said_stopping = true;
            emit(owner, EVENT_INFO, "stopping", NULL,
                 "waiting for the server's last answers; a second Ctrl-C ends this at once");
        }
        const uint64_t returns = owner->network_returns;
        miner_wait(owner, SIGNAL_POLL);
        /* A wait counts for at most its planned length, in case the process was suspended. */
        stuck_seconds += fmin(monotonic_seconds() - before, SIGNAL_POLL);
        if (owner->network_returns != returns || owner->threads_in_network < owner->threads_running)
            stuck_seconds = 0;
    }
    miner_join_ended(owner);
}

/* Reads the options and opens everything. The options come first, so that a mistake in them leaves
 * no file behind. */
static cmill_status prepare(mining_run *run) {
    miner *owner = &run->miner;
    invocation *use = owner->use;
    double seconds = INFINITY;
    TRY(read_seconds(use, "--seconds", &seconds));
    TRY(read_integer(use, "--solutions", 1, UINT64_MAX, &owner->wanted_solutions));
    TRY(read_heat_limits(use, &run->heat));
    TRY(status_port_configure(&run->port, owner));
    TRY(check_output_path(use, "--log-file"));
    TRY(check_output_path(use, "--metrics-file"));
    if (run->plan->has_journal) {
        TRY(read_state_folder(use, owner->workload, run->state_folder));
        owner->state_folder = run->state_folder;
    }
    TRY(workers_create(owner));
    TRY(run->plan->open(owner, run->state));
    /* The paths are checked again, now that the journal and the log exist. */
    TRY(open_log_file(owner));
    TRY(check_output_path(use, "--metrics-file"));
    owner->started = monotonic_seconds();
    owner->deadline = owner->started + seconds;
    restart_resume(owner);
    run->metrics = (metrics_file){.miner = owner, .path = option_value(use, "--metrics-file")};
    TRY(metrics_save(&run->metrics, use->error));
    TRY(status_port_start(&run->port));
    return display_start(&run->display, owner);
}

static void mine(mining_run *run) {
    miner *owner = &run->miner;
    invocation *use = owner->use;
    emit_start(run);
    start_heat_checks(owner, &run->heat);
    run->plan->connect(run->state);
    workers_start(owner, run->plan->hash, run->state);
    if (run->metrics.path) miner_spawn(owner, keep_metrics_file, &run->metrics);
    supervise(run);
    wait_for_threads(owner);
    if (run->plan->finish) run->plan->finish(run->state);

    use->answer_is_no = owner->solutions < owner->wanted_solutions;
    if (!restart_is_due(owner)) owner->restart_for = NULL;
    if (!owner->restart_for && (use->answer_is_no || !owner->wanted_solutions))
        workers_require_one(owner);
    metrics_update(&run->metrics);
    if (owner->restart_for)
        emit_restart(owner);
    else
        emit_summary(owner);
    if (owner->failure != CMILL_OK && owner->log)
        emit(owner, EVENT_DETAIL, "error", NULL, "error: %s", use->error->message);
}

static void *print_failure(void *owner) {
    const miner *self = owner;
    fputs(format_failure(self->failure, self->use->error).text, stderr);
    exit_without_cleanup(exit_status_of(self->failure));
}

/* Ends a miner that has a thread stuck in a lookup or a write. The lock stays held, so that the
 * thread can do no more. The journal needs no closing, since all its changes are committed. */
static _Noreturn void abandon(miner *owner) {
    if (owner->restart_for && owner->failure == CMILL_OK) owner->failure = restart_miner(owner);
    if (owner->failure == CMILL_OK) exit_without_cleanup(owner->use->answer_is_no ? EXIT_NO : 0);
    /* Standard error may be what is stuck, so the message gets a thread and a second. */
    if (cmill_thread_start(NULL, WORKER_STACK_SIZE, print_failure, owner))
        sleep_nanoseconds(1000000000);
    exit_without_cleanup(exit_status_of(owner->failure));
}

cmill_status miner_open(miner *self, invocation *use, const char *workload, double timeout) {
    *self = (miner){.use = use,
                    .workload = workload,
                    .timeout = timeout,
                    .deadline = INFINITY,
                    .lock = MUTEX_INITIALIZER,
                    .changed = CONDITION_INITIALIZER,
                    .events = events_create(NULL)};
    miner_lock(self);
    if (!self->events) return FAIL_MEMORY(use->error, "the events");
    return read_seconds(use, "--timeout", &self->timeout);
}

void miner_close(miner *self) {
    miner_unlock(self);
    workers_destroy(self);
    events_destroy(self->events);
    events_destroy(self->log);
    condition_destroy(&self->changed);
    mutex_destroy(&self->lock);
}

cmill_status run_miner(invocation *use, const mining_plan *plan) {
    defer_first_stop_signal();
    /* Jansson seeds its hash function on first use, so do that before threads can race for it. */
    json_object_seed(0);
    void *state = calloc(1, plan->state_size);
    if (!state) return FAIL_MEMORY(use->error, "the miner");
    mining_run run = {.plan = plan, .state = state};
    miner *owner = &run.miner;
    owner->failure = miner_open(owner, use, plan->name, plan->timeout);
    if (owner->failure == CMILL_OK) owner->failure = prepare(&run);
    if (owner->failure == CMILL_OK) mine(&run);
    status_port_stop(&run.port);
    if (!display_finish(&run.display) || owner->threads) abandon(owner);
    plan->close(state);
    miner_close(owner);
    free(state);
    return owner->failure == CMILL_OK && owner->restart_for ? restart_miner(owner) : owner->failure;
}
