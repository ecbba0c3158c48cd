#include "mine/run.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/restart.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/memory_stream.h"
#include "os/output_file.h"
#include "os/output_guard.h"
#include "os/path.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Seconds. */
#define SIGNAL_POLL 0.05
#define PANEL_PERIOD 0.5
#define METRICS_PERIOD 5.0
#define STATUS_PERIOD 10.0

const option miner_options[] = {
    {"--seconds", "S", "stop after this long", 0},
    {"--solutions", "N", "stop after this many accepted finds", 0},
    {"--config", "FILE", "more options, a NAME = VALUE on each line", OPTION_ONCE},
    {"--metrics-file", "FILE", "keep Prometheus metrics in this file", 0},
    TIMEOUT_OPTION,
    CA_FILE_OPTION,
    {0},
};

typedef struct {
    miner *miner;
    const char *metrics_path;
    bool has_panel, metrics_are_failing;
    int panel_lines; /* on the terminal now */
    double panel_due, status_due;
} display;

static void wipe_panel(display *self) {
    if (self->panel_lines == 0) return;
    miner_unlock(self->miner);
    fprintf(stderr, "\r\033[%dA\033[J", self->panel_lines);
    miner_lock(self->miner);
    self->panel_lines = 0;
}

/* A line that wrapped, or scrolled off the top, could not be redrawn. */
static void draw_panel(display *self) {
    char *text = capture_text(write_panel, self->miner);
    if (!text) return;
    miner_unlock(self->miner);
    const terminal_size size = measure_terminal();
    if (self->panel_lines > 0) fprintf(stderr, "\r\033[%dA", self->panel_lines);
    self->panel_lines = 0;
    for (const char *line = text; *line && self->panel_lines < size.rows - 1; self->panel_lines++) {
        const size_t length = strcspn(line, "\n");
        fprintf(stderr, "%.*s\033[K\n", (int)min_u64(length, (uint64_t)size.columns - 1), line);
        line += length + 1;
    }
    free(text);
    miner_lock(self->miner);
}

/* This comes before the journal is opened, so that a refusal changes nothing. A journal that is
 * made afterwards is still safe, since every saving of the metrics goes through the same guard. */
static cmill_status check_metrics_path(const invocation *use) {
    const char *path = option_value(use, "--metrics-file");
    if (!path) return CMILL_OK;
    const char *const inputs[][2] = {{"--config", option_value(use, "--config")},
                                     {"--ca-file", option_value(use, "--ca-file")},
                                     {"$SSL_CERT_FILE", getenv("SSL_CERT_FILE")}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        const char *input = inputs[i][1];
        if (input && (strcmp(input, "-") == 0 ? cmill_path_is_open_as(path, STANDARD_STREAM_INPUT)
                                              : cmill_paths_are_one_file(path, input)))
            return FAIL_EXISTS(use->error,
                               "--metrics-file " PATH_FORMAT
                               " is also the file of %s; write to another file",
                               path, inputs[i][0]);
    }
    TRY(check_not_standard_stream(use, "--metrics-file", true));
    char target[PATH_CAPACITY];
    if (!cmill_resolve_target(target, path)) return CMILL_OK;
    return cmill_fail_in(use->error, cmill_output_guard(path, target, false, use->error),
                         "--metrics-file");
}

static cmill_status save_metrics(const display *self, cmill_error *error) {
    if (!self->metrics_path) return CMILL_OK;
    char *text = capture_text(write_metrics, self->miner);
    if (!text) return FAIL_MEMORY(error, "the metrics");
    miner_unlock(self->miner);
    output_file file;
    cmill_status status = cmill_output_open(&file, self->metrics_path, error);
    if (status == CMILL_OK) status = cmill_output_write(&file, text, strlen(text), 0, error);
    if (status == CMILL_OK) status = cmill_outputs_commit(&file, 1, error);
    cmill_output_close(&file);
    free(text);
    miner_lock(self->miner);
    return cmill_fail_in(error, status, "--metrics-file");
}

static void update_metrics(display *self) {
    cmill_error error;
    const bool failed = save_metrics(self, &error) != CMILL_OK;
    if (failed && !self->metrics_are_failing)
        emit(self->miner, EVENT_WARNING, "warning", NULL, "%s", error.message);
    self->metrics_are_failing = failed;
}

static bool is_due(double *due, double period) {
    const double now = monotonic_seconds();
    if (now < *due) return false;
    *due = now + period;
    return true;
}

/* Apart from the main thread, which may be stuck in a write. */
static void keep_figures(void *state) {
    display *self = state;
    for (double metrics_due = self->miner->started + 1; !miner_is_stopping(self->miner);) {
        sample_rates(self->miner);
        miner_sleep(self->miner, 1);
        if (is_due(&metrics_due, METRICS_PERIOD) || self->miner->stopping) update_metrics(self);
    }
}

static void refresh(display *self) {
    miner *owner = self->miner;
    if (!self->has_panel && is_due(&self->status_due, STATUS_PERIOD)) emit_status(owner);
    if (events_are_waiting(owner)) {
        wipe_panel(self);
        events_print(owner);
    }
    if (self->has_panel && (is_due(&self->panel_due, PANEL_PERIOD) || self->panel_lines == 0))
        draw_panel(self);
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
    emit(self, EVENT_NEWS, "started",
         json_pack("{s:s, s:s, s:o}", "workload", self->workload, "version", cmill_version(),
                   "devices", ids),
         "checkmill %s mines %s on %s", cmill_version(), self->workload, list);
}

static void oversee(display *self) {
    miner *owner = self->miner;
    for (bool said_stopping = false; owner->threads_running > 0;) {
        if (miner_is_stopping(owner) && !said_stopping && pending_stop_signal() &&
            monotonic_seconds() > owner->stopped_at + 1.5) {
            said_stopping = true;
            emit(owner, EVENT_NEWS, "stopping", NULL,
                 "waiting for the server's last answers; a second Ctrl-C ends this at once");
        }
        refresh(self);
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
    display shown = {owner, option_value(use, "--metrics-file"),
                     .has_panel = can_redraw() && !use->json && !option_value(use, "--quiet"),
                     .status_due = owner->started + STATUS_PERIOD};
    TRY(save_metrics(&shown, use->error));

    emit_start(owner);
    plan->connect(state);
    workers_start(owner, plan->hash, state);
    miner_spawn(owner, keep_figures, &shown);
    oversee(&shown);

    use->answer_is_no = owner->solutions < owner->wanted_solutions;
    if (!restart_is_due(owner)) owner->restart_for = NULL;
    if (!owner->restart_for && (use->answer_is_no || !owner->wanted_solutions))
        workers_require_one(owner);
    update_metrics(&shown);
    if (owner->restart_for)
        emit_restart(owner);
    else
        emit_summary(owner);
    wipe_panel(&shown);
    while (events_are_waiting(owner)) events_print(owner);
    return owner->failure;
}

cmill_status miner_open(miner *self, invocation *use, const char *workload) {
    *self = (miner){use,
                    workload,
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
    json_object_seed(0); /* before there are threads to race for it */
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
