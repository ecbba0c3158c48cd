/* Writes a miner's metrics in Prometheus's text format. The labels hold only the project's own
 * names and never a server's text, so they need no escaping. */
#include "mine/metrics.h"

#include "mine/events.h"
#include "mine/status.h"
#include "os/clock.h"
#include "os/output_file.h"
#include "os/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FILE_PERIOD_SECONDS 5.0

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

static double temperature_of(const worker *self) {
    return monitor_readings(self->monitor).temperature;
}

static double memory_temperature_of(const worker *self) {
    return monitor_readings(self->monitor).memory_temperature;
}

static double power_of(const worker *self) {
    return monitor_readings(self->monitor).power;
}

static double fan_of(const worker *self) {
    return monitor_readings(self->monitor).fan;
}

static double paused_gauge_of(const worker *self) {
    return self->is_too_hot;
}

/* A device whose value is NAN is left out of that metric. */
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
    {.name = "temperature_celsius",
     .type = "gauge",
     .help = "A card's temperature.",
     .of = temperature_of},
    {.name = "memory_temperature_celsius",
     .type = "gauge",
     .help = "The temperature of a card's memory.",
     .of = memory_temperature_of},
    {.name = "power_watts",
     .type = "gauge",
     .help = "The power that a card draws.",
     .of = power_of},
    {.name = "fan_percent", .type = "gauge", .help = "The speed of a card's fan.", .of = fan_of},
    {.name = "hashes_per_joule",
     .type = "gauge",
     .help = "A card's rate divided by its power.",
     .of = hashes_per_joule},
    {.name = "device_paused",
     .type = "gauge",
     .help = "1 while a card is too hot.",
     .of = paused_gauge_of},
};

static void write_devices(const miner *self, FILE *text) {
    const worker *end = self->workers + self->worker_count;
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        describe(text, metrics[i].name, metrics[i].type, metrics[i].help);
        for (const worker *each = self->workers; each < end; each++) {
            const double value = metrics[i].of(each);
            if (isnan(value)) continue;
            fprintf(text, "checkmill_%s{workload=\"%s\",device=\"%s\"} %.17g\n", metrics[i].name,
                    self->workload, each->info.id, value);
        }
    }
    describe(text, "device_info", "gauge", "1, with a card's PCI address as a label.");
    for (const worker *each = self->workers; each < end; each++)
        if (each->info.pci)
            fprintf(text, "checkmill_device_info{workload=\"%s\",device=\"%s\",pci=\"%s\"} 1\n",
                    self->workload, each->info.id, each->info.pci);
    describe(text, "device_finds_total", "counter", "A device's finds, by what became of them.");
    for (const worker *each = self->workers; each < end; each++)
        for (size_t i = 0; i < VERDICT_COUNT; i++)
            fprintf(text,
                    "checkmill_device_finds_total{workload=\"%s\",device=\"%s\",result=\"%s\"} "
                    "%" PRIu64 "\n",
                    self->workload, each->info.id, verdict_names[i], each->verdicts[i]);
}

/* Writes nothing if the value is NAN. */
static void write_gauge(const miner *self, FILE *text, const char *name, const char *help,
                        double value) {
    if (isnan(value)) return;
    describe(text, name, "gauge", help);
    fprintf(text, "checkmill_%s{workload=\"%s\"} %.17g\n", name, self->workload, value);
}

void write_metrics(void *owner, FILE *text) {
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
    write_gauge(self, text, "uptime_seconds", "The time since the miner started.",
                monotonic_seconds() - self->started);
    for (size_t i = 0; i < JOB_FIGURE_COUNT; i++)
        write_gauge(self, text, job_figures[i].name, job_figures[i].help, job_figures[i].of(self));
    for (const workload_figure *each = self->figures; each < self->figures + MAX_FIGURES; each++)
        if (each->name) write_gauge(self, text, each->name, each->help, strtod(each->value, NULL));
    write_gauge(self, text, "updated_timestamp_seconds", "When these metrics were written.",
                (double)time(NULL));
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

void keep_metrics_file(void *state) {
    metrics_file *self = state;
    miner *owner = self->miner;
    double pause = 1;
    while (!miner_is_stopping(owner)) {
        miner_sleep(owner, pause);
        metrics_update(self);
        pause = FILE_PERIOD_SECONDS;
    }
}
