/* Computes a miner's rates, and formats its status as JSON and as text. */
#include "mine/status.h"

#include "framework/progress.h"
#include "mine/events.h"
#include "os/clock.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void sample_rates(miner *self) {
    for (worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        const size_t position = each->sample_count % RATE_SECONDS;
        each->sample_count++;
        each->samples[position].time = monotonic_seconds();
        each->samples[position].hashes = each->hashes;
    }
}

double worker_rate(const worker *self) {
    if (self->sample_count == 0) return 0;
    const size_t oldest = self->sample_count < RATE_SECONDS ? 0 : self->sample_count % RATE_SECONDS;
    return (double)(self->hashes - self->samples[oldest].hashes) /
           fmax(monotonic_seconds() - self->samples[oldest].time, 1e-3);
}

double total_rate(const miner *self) {
    double rate = 0;
    for (size_t i = 0; i < self->worker_count; i++) rate += worker_rate(&self->workers[i]);
    return rate;
}

static const char *worker_activity(const worker *self) {
    if (self->is_down) return "failed";
    if (self->is_hashing) return "hashing";
    if (self->table.is_building) return "building";
    return self->is_standby ? "standby" : "idle";
}

double seconds_to_find(const miner *self) {
    const double rate = total_rate(self);
    return rate > 0 ? self->tries_per_find / rate : 0;
}

static json_t *worker_as_json(const worker *self) {
    json_t *device =
        json_pack("{s:s, s:s, s:f, s:s}", "id", self->info.id, "state", worker_activity(self),
                  "rate", worker_rate(self), "hashes", format_whole(self->hashes).text);
    if (!self->table.is_building) return device;
    return with_member(device, "table",
                       json_pack("{s:I, s:f}", "height", (json_int_t)self->table.height, "built",
                                 self->table.fraction));
}

static json_t *figures_as_json(const miner *self, double rate) {
    json_t *figures =
        json_pack("{s:f, s:f}", "seconds", monotonic_seconds() - self->started, "rate", rate);
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        figures =
            with_member(figures, verdict_names[i], json_integer((json_int_t)self->verdicts[i]));
    json_t *devices = json_array();
    for (size_t i = 0; i < self->worker_count; i++)
        devices = with_item(devices, worker_as_json(&self->workers[i]));
    return with_member(figures, "devices", devices);
}

#define VERDICTS_FORMAT "%" PRIu64 " accepted, %" PRIu64 " rejected, %" PRIu64 " stale"
#define VERDICTS_OF(self)                                                                          \
    (self)->verdicts[ACCEPTED], (self)->verdicts[REJECTED], (self)->verdicts[STALE]

static short_text describe_worker(const worker *self) {
    short_text state;
    if (self->table.is_building)
        snprintf(state.text, sizeof state.text, "%s table %" PRIu32 ": %.0f%%",
                 self->is_hashing ? "hashing; next" : "building", self->table.height,
                 100 * self->table.fraction);
    else
        snprintf(state.text, sizeof state.text, "%s", worker_activity(self));
    return state;
}

static figure_text describe_wait(const miner *self) {
    const double wait = seconds_to_find(self);
    return wait > 0 ? format_duration(wait) : (figure_text){"unknown"};
}

void emit_status(miner *self) {
    char devices[700] = "";
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        const size_t used = strlen(devices);
        snprintf(devices + used, sizeof devices - used, "; %s %s, %s", each->info.id,
                 format_rate(worker_rate(each), "hashes").text, describe_worker(each).text);
    }
    const double wait = seconds_to_find(self);
    json_t *fields = figures_as_json(self, total_rate(self));
    fields = with_member(fields, "seconds_to_find", wait > 0 ? json_real(wait) : json_null());
    fields = with_member(fields, "server", self->server ? json_escaped(self->server) : json_null());
    emit(self, EVENT_INFO, "status", fields, "%s; " VERDICTS_FORMAT "; time to a find %s%s",
         self->server ? "connected" : "not connected", VERDICTS_OF(self), describe_wait(self).text,
         devices);
}

void emit_summary(miner *self) {
    const double seconds = self->stopped_at - self->started;
    double rate = 0;
    for (size_t i = 0; i < self->worker_count && seconds > 0; i++)
        rate += (double)self->workers[i].hashes / seconds;
    /* format_duration rounds up to the next second, so it is given one second less. */
    emit(self, self->failure == CMILL_OK ? EVENT_RESULT : EVENT_INFO, "stopped",
         figures_as_json(self, rate), "stopped after %s at %s: " VERDICTS_FORMAT,
         format_duration(round(seconds) - 1).text, format_rate(rate, "hashes").text,
         VERDICTS_OF(self));
}

void emit_restart(miner *self) {
    json_t *fields = figures_as_json(self, total_rate(self));
    emit(self, EVENT_WARNING, "restarting",
         with_member(fields, "device", json_string(self->restart_for)),
         "restarting, since the driver of %s needs a new process; so far " VERDICTS_FORMAT,
         self->restart_for, VERDICTS_OF(self));
}

void write_panel(void *owner, FILE *text) {
    const miner *self = owner;
    const char *connection = self->server ? "connected to " : "not connected";
    fprintf(text, "\n%s, up %s, %s%s\n", self->workload,
            format_duration(monotonic_seconds() - self->started).text,
            self->stopping ? "stopping" : connection,
            self->server && !self->stopping ? self->server : "");
    fprintf(text, VERDICTS_FORMAT "; %s; time to a find %s\n", VERDICTS_OF(self),
            format_rate(total_rate(self), "hashes").text, describe_wait(self).text);
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++)
        fprintf(text, "%-9s %15s  %-33s %s\n", each->info.id,
                format_rate(worker_rate(each), "hashes").text, describe_worker(each).text,
                each->info.name);
}
