/* Lays out the status panel. A device's line has its figures first and its name last, since a
 * narrow terminal cuts the lines short. */
#include "mine/panel.h"

#include "mine/status.h"
#include "os/clock.h"

static figure_text format_reading(double value, const char *unit) {
    figure_text figure = {"-"};
    if (!isnan(value)) snprintf(figure.text, sizeof figure.text, "%.0f%s", value, unit);
    return figure;
}

static bool has_sensors(const miner *self) {
    for (size_t i = 0; i < self->worker_count; i++)
        if (self->workers[i].monitor) return true;
    return false;
}

static void write_sensors(const worker *self, FILE *text) {
    const card_readings readings = monitor_readings(self->monitor);
    const double efficiency = hashes_per_joule(self);
    fprintf(text, " %4s %4s %5s %4s %9s", format_reading(readings.temperature, "C").text,
            format_reading(readings.memory_temperature, "C").text,
            format_reading(readings.power, "W").text, format_reading(readings.fan, "%").text,
            isnan(efficiency) ? "-" : format_scaled(efficiency, "H/J").text);
}

static void write_devices(const miner *self, FILE *text) {
    fprintf(text, "%-9s %10s %13s%s  state\n", "device", "rate", "acc/rej/stale",
            has_sensors(self) ? " temp  mem power  fan per joule" : "");
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        short_text finds;
        snprintf(finds.text, sizeof finds.text, "%" PRIu64 "/%" PRIu64 "/%" PRIu64,
                 VERDICTS_OF(each));
        fprintf(text, "%-9s %10s %13s", each->info.id, format_scaled(worker_rate(each), "H/s").text,
                finds.text);
        if (has_sensors(self)) write_sensors(each, text);
        fprintf(text, "  %-8s  %s\n", describe_worker(each).text, each->info.name);
    }
}

static void write_job(const miner *self, FILE *text) {
    fprintf(text, "latency %s; difficulty %s",
            format_reading(self->latency > 0 ? 1e3 * self->latency : NAN, " ms").text,
            self->tries_per_find > 0 ? format_scaled(self->tries_per_find, "").text : "-");
    if (self->height > 0) fprintf(text, "; height %" PRIu64, self->height);
    if (self->last_accepted > 0)
        fprintf(text, "; last accepted %s ago\n",
                format_duration(monotonic_seconds() - self->last_accepted).text);
    else
        fprintf(text, "; none accepted yet\n");
    for (size_t i = 0; i < MAX_FIGURES && self->figures[i].name; i++)
        fprintf(text, "%s%s %s", i ? "; " : "", self->figures[i].name, self->figures[i].value);
    if (self->figures[0].name) fprintf(text, "\n");
}

void write_panel(void *owner, FILE *text) {
    const miner *self = owner;
    const char *connection = self->server ? "connected to " : "not connected";
    fprintf(text, "\n%s, up %s, %s%s\n", self->workload,
            format_duration(monotonic_seconds() - self->started).text,
            self->stopping ? "stopping" : connection,
            self->server && !self->stopping ? self->server : "");
    fprintf(text, VERDICTS_FORMAT "; %s; time to a find %s\n", VERDICTS_OF(self),
            format_scaled(total_rate(self), "H/s").text, describe_wait(self).text);
    write_devices(self, text);
    write_job(self, text);
}
