/* Computes a miner's rates, and formats its status as JSON and as text. */
#include "mine/status.h"

#include "os/clock.h"
#include "os/wall_clock.h"

#include <math.h>
#include <stdlib.h>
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

double hashes_per_joule(const worker *self) {
    const double power = monitor_readings(self->monitor).power;
    return power > 0 ? worker_rate(self) / power : NAN;
}

static double latency_of(const miner *self) {
    return self->latency > 0 ? self->latency : NAN;
}

static double difficulty_of(const miner *self) {
    return self->tries_per_find > 0 ? self->tries_per_find : NAN;
}

static double height_of(const miner *self) {
    return self->height > 0 ? (double)self->height : NAN;
}

static double age_of_last_accepted(const miner *self) {
    return self->last_accepted > 0 ? monotonic_seconds() - self->last_accepted : NAN;
}

const job_figure job_figures[JOB_FIGURE_COUNT] = {
    {"latency_seconds", "How long the server's last answer took.", latency_of},
    {"tries_per_find", "The job's difficulty.", difficulty_of},
    {"height", "The height of the job's block.", height_of},
    {"last_accepted_seconds", "The time since a find was accepted.", age_of_last_accepted},
};

figure_text format_scaled(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) value /= 1000;
    figure_text figure;
    snprintf(figure.text, sizeof figure.text, "%.3g%s%s%s", value, *unit ? " " : "",
             prefixes[prefix], unit);
    return figure;
}

static const char *worker_activity(const worker *self) {
    if (self->is_down) return "failed";
    if (self->is_too_hot) return "paused";
    if (self->is_hashing) return "hashing";
    if (self->table.is_building) return "building";
    return self->is_standby ? "standby" : "idle";
}

double seconds_to_find(const miner *self) {
    const double rate = total_rate(self);
    return rate > 0 ? self->tries_per_find / rate : 0;
}

static json_t *with_verdicts(json_t *object, const uint64_t verdicts[VERDICT_COUNT]) {
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        object = with_member(object, verdict_names[i], json_integer((json_int_t)verdicts[i]));
    return object;
}

static json_t *worker_as_json(const worker *self) {
    json_t *device =
        json_pack("{s:s, s:s, s:f, s:s}", "id", self->info.id, "state", worker_activity(self),
                  "rate", worker_rate(self), "hashes", format_whole(self->hashes).text);
    device = with_verdicts(device, self->verdicts);
    if (self->info.pci) device = with_member(device, "pci", json_string(self->info.pci));
    device = with_readings(device, monitor_readings(self->monitor));
    const double efficiency = hashes_per_joule(self);
    if (!isnan(efficiency)) device = with_member(device, "hashes_per_joule", json_real(efficiency));
    if (!self->table.is_building) return device;
    return with_member(device, "table",
                       json_pack("{s:I, s:f}", "height", (json_int_t)self->table.height, "built",
                                 self->table.fraction));
}

static json_t *figures_as_json(const miner *self, double rate) {
    json_t *figures =
        json_pack("{s:f, s:f}", "seconds", monotonic_seconds() - self->started, "rate", rate);
    figures = with_verdicts(figures, self->verdicts);
    for (const workload_figure *each = self->figures; each < self->figures + MAX_FIGURES; each++)
        if (each->name)
            figures = with_member(figures, each->name,
                                  each->is_amount ? json_string(each->value)
                                                  : json_integer(strtoll(each->value, NULL, 10)));
    json_t *devices = json_array();
    for (size_t i = 0; i < self->worker_count; i++)
        devices = with_item(devices, worker_as_json(&self->workers[i]));
    return with_member(figures, "devices", devices);
}

short_text describe_worker(const worker *self) {
    short_text state;
    if (self->table.is_building)
        snprintf(state.text, sizeof state.text, "%s table %" PRIu32 ": %.0f%%",
                 self->is_hashing ? "hashing; next" : "building", self->table.height,
                 100 * self->table.fraction);
    else
        snprintf(state.text, sizeof state.text, "%s", worker_activity(self));
    return state;
}

figure_text describe_wait(const miner *self) {
    const double wait = seconds_to_find(self);
    return wait > 0 ? format_duration(wait) : (figure_text){"unknown"};
}

static cmill_error status_as_text(const miner *self) {
    cmill_error text;
    cmill_error_format(&text, "%s; " VERDICTS_FORMAT "; time to a find %s",
                       self->server ? "connected" : "not connected", VERDICTS_OF(self),
                       describe_wait(self).text);
    for (const workload_figure *each = self->figures; each < self->figures + MAX_FIGURES; each++)
        if (each->name)
            cmill_error_format(&text, "%s; %s %s", text.message, each->name, each->value);
    for (const worker *each = self->workers; each < self->workers + self->worker_count; each++) {
        cmill_error_format(&text, "%s; %s %s, %s", text.message, each->info.id,
                           format_scaled(worker_rate(each), "H/s").text,
                           describe_worker(each).text);
        const card_readings readings = monitor_readings(each->monitor);
        if (!isnan(readings.temperature))
            cmill_error_format(&text, "%s, %.0f C", text.message, readings.temperature);
        if (!isnan(readings.power))
            cmill_error_format(&text, "%s, %.0f W", text.message, readings.power);
    }
    return text;
}

/* A whole number is written as one, since events round their reals to six digits. */
static json_t *number_or_null(double value) {
    if (!isfinite(value)) return json_null();
    return value == floor(value) && value < 0x1p53 ? json_integer((json_int_t)value)
                                                   : json_real(value);
}

static json_t *status_as_json(const miner *self) {
    const double wait = seconds_to_find(self);
    json_t *fields = figures_as_json(self, total_rate(self));
    fields = with_member(fields, "seconds_to_find", wait > 0 ? json_real(wait) : json_null());
    for (size_t i = 0; i < JOB_FIGURE_COUNT; i++)
        fields = with_member(fields, job_figures[i].name, number_or_null(job_figures[i].of(self)));
    fields = with_member(fields, "workload", json_string(self->workload));
    return with_member(fields, "server", self->server ? json_escaped(self->server) : json_null());
}

void emit_status(miner *self, event_kind kind) {
    emit(self, kind, "status", status_as_json(self), "%s", status_as_text(self).message);
}

char *format_status(const miner *self) {
    json_t *fields = status_as_json(self);
    if (!fields) return NULL;
    char *text =
        format_event("status", utc_time_stamp().text, fields, status_as_text(self).message);
    json_decref(fields);
    return text;
}

void emit_summary(miner *self) {
    const double seconds = self->stopped_at - self->started;
    double rate = 0;
    for (size_t i = 0; i < self->worker_count && seconds > 0; i++)
        rate += (double)self->workers[i].hashes / seconds;
    /* format_duration rounds up to the next second, so it is given one second less. */
    emit(self, self->failure == CMILL_OK ? EVENT_RESULT : EVENT_INFO, "stopped",
         figures_as_json(self, rate), "stopped after %s at %s: " VERDICTS_FORMAT,
         format_duration(round(seconds) - 1).text, format_scaled(rate, "H/s").text,
         VERDICTS_OF(self));
}

void emit_restart(miner *self) {
    json_t *fields = figures_as_json(self, total_rate(self));
    emit(self, EVENT_WARNING, "restarting",
         with_member(fields, "device", json_string(self->restart_for)),
         "restarting, since the driver of %s needs a new process; so far " VERDICTS_FORMAT,
         self->restart_for, VERDICTS_OF(self));
}
