/* Prometheus's text format. Labels hold only the project's own names, never a server's words. */
#include "mine/status.h"

#include <inttypes.h>
#include <time.h>

static void describe(FILE *text, const char *name, const char *type, const char *help) {
    fprintf(text, "# HELP checkmill_%s %s\n# TYPE checkmill_%s %s\n", name, help, name, type);
}

static double hashes_of(const worker *self) {
    return (double)self->hashes;
}

static double soundness_of(const worker *self) {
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
        {"hashes_total", "counter", "Hashes tried.", hashes_of},
        {"hashes_per_second", "gauge", "The rate over the last ten seconds.", worker_rate},
        {"device_up", "gauge", "0 while a device is dropped.", soundness_of},
        {"device_failures_total", "counter", "Times a device was dropped.", failures_of},
        {"table_built_ratio", "gauge", "Progress of the table being built; 1 if none is.",
         table_of},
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
    write_gauge(self, text, "updated_timestamp_seconds", "When this file was written.",
                (double)time(NULL));
}
