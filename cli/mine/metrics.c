/* Writes a miner's metrics in Prometheus's text format. The labels hold only the project's own
 * names and never a server's text, so they need no escaping. */
#include "mine/metrics.h"

#include "framework/arguments.h"
#include "mine/events.h"
#include "mine/status.h"
#include "os/memory_stream.h"
#include "os/output_file.h"
#include "os/output_guard.h"
#include "os/path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void describe(FILE *text, const char *name, const char *type, const char *help) {
    fprintf(text, "# HELP checkmill_%s %s\n# TYPE checkmill_%s %s\n", name, help, name, type);
}

static double hashes_of(const worker *self) {
    return (double)self->hashes;
}

static double up_gauge_of(const worker *self) {
    return !self->is_down;
}

static double failures_of(const worker *self) {
    return (double)self->failures;
}

static double table_of(const worker *self) {
    return self->table.is_building ? self->table.fraction : 1;
}

static void write_devices(const miner *self, FILE *text) {
    static const struct {
        const char *name, *type, *help;
        double (*of)(const worker *);
    } metrics[] = {
        {.name = "hashes_total", .type = "counter", .help = "Hashes tried.", .of = hashes_of},
        {.name = "hashes_per_second",
         .type = "gauge",
         .help = "The rate over the last ten seconds.",
         .of = worker_rate},
        {.name = "device_up",
         .type = "gauge",
         .help = "0 while a device is dropped.",
         .of = up_gauge_of},
        {.name = "device_failures_total",
         .type = "counter",
         .help = "Times a device was dropped.",
         .of = failures_of},
        {.name = "table_built_ratio",
         .type = "gauge",
         .help = "Progress of the table being built; 1 if none is.",
         .of = table_of},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        describe(text, metrics[i].name, metrics[i].type, metrics[i].help);
        for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
            fprintf(text, "checkmill_%s{workload=\"%s\",device=\"%s\"} %.17g\n", metrics[i].name,
                    self->workload, each->info.id, metrics[i].of(each));
    }
}

static void write_gauge(const miner *self, FILE *text, const char *name, const char *help,
                        double value) {
    describe(text, name, "gauge", help);
    fprintf(text, "checkmill_%s{workload=\"%s\"} %.17g\n", name, self->workload, value);
}

static void write_metrics(void *owner, FILE *text) {
    const miner *self = owner;
    write_devices(self, text);
    describe(text, "finds_total", "counter", "Finds, by what became of them.");
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        fprintf(text, "checkmill_finds_total{workload=\"%s\",result=\"%s\"} %" PRIu64 "\n",
                self->workload, verdict_names[i], self->verdicts[i]);
    write_gauge(self, text, "running", "0 once the miner has been told to stop.", !self->stopping);
    write_gauge(self, text, "connected", "1 while a server is in use.",
                self->server && !self->stopping);
    write_gauge(self, text, "seconds_to_find", "The mean time to a find; 0 if not known.",
                seconds_to_find(self));
    write_gauge(self, text, "updated_timestamp_seconds", "When this file was written.",
                (double)time(NULL));
}

/* Returns whether `path` is the file that `input` names, where "-" is standard input. */
static bool is_input_file(const char *path, const char *input) {
    if (strcmp(input, "-") == 0) return cmill_path_is_open_as(path, STANDARD_STREAM_INPUT);
    return cmill_paths_are_one_file(path, input);
}

cmill_status check_metrics_path(const invocation *use) {
    const char *path = option_value(use, "--metrics-file");
    if (!path) return CMILL_OK;
    const struct {
        const char *name, *path;
    } inputs[] = {{"--config", option_value(use, "--config")},
                  {"--ca-file", option_value(use, "--ca-file")},
                  {"$SSL_CERT_FILE", getenv("SSL_CERT_FILE")}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (inputs[i].path && is_input_file(path, inputs[i].path))
            return FAIL_EXISTS(use->error,
                               "--metrics-file " PATH_FORMAT
                               " is also the file of %s; write to another file",
                               path, inputs[i].name);
    }
    TRY(check_not_standard_stream(use, "--metrics-file", true));
    char target[PATH_CAPACITY];
    if (!cmill_resolve_target(target, path)) return CMILL_OK;
    return cmill_fail_in(use->error, cmill_output_guard(path, target, false, use->error),
                         "--metrics-file");
}

cmill_status metrics_save(const metrics_file *self, cmill_error *error) {
    if (!self->path) return CMILL_OK;
    char *text = capture_text(write_metrics, self->miner);
    if (!text) return FAIL_MEMORY(error, "the metrics");
    miner_unlock(self->miner);
    output_file file;
    cmill_status status = cmill_output_open(&file, self->path, error);
    if (status == CMILL_OK) status = cmill_output_write(&file, text, strlen(text), 0, error);
    if (status == CMILL_OK) status = cmill_outputs_commit(&file, 1, error);
    cmill_output_close(&file);
    free(text);
    miner_lock(self->miner);
    return cmill_fail_in(error, status, "--metrics-file");
}

void metrics_update(metrics_file *self) {
    cmill_error error;
    const bool failed = metrics_save(self, &error) != CMILL_OK;
    if (failed && !self->is_failing)
        emit(self->miner, EVENT_WARNING, "warning", NULL, "%s", error.message);
    self->is_failing = failed;
}
