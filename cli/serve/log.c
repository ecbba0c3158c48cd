/* Formats events, and prints them from a bounded queue. */
#include "serve/log.h"

#include "framework/output.h"
#include "os/clock.h"
#include "os/streams.h"
#include "os/thread.h"
#include "os/wall_clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUE_SIZE = 4096, PAUSE_NANOSECONDS = 20000000 };
#define CLOSING_SECONDS 1.0

struct event_log {
    bool json;
    os_thread printer;
    os_mutex lock;
    os_condition has_changed;
    bool is_closing, has_ended;
    char *lines[QUEUE_SIZE];
    size_t first, count;
    uint64_t dropped;
};

static char *format_line(const event_log *self, const char *name, json_t *fields,
                         const char *message) {
    const time_stamp now = utc_time_stamp();
    if (self->json) return format_event(name, now.text, fields, message);
    char line[sizeof now + sizeof(cmill_error)];
    snprintf(line, sizeof line, "%s %s", now.text, message);
    return strdup(line);
}

void log_event(event_log *log, const char *name, json_t *fields, const char *format, ...) {
    cmill_error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    cmill_error_format(&text, "%s", text.message);
    char *line = format_line(log, name, fields, text.message);
    json_decref(fields);
    mutex_lock(&log->lock);
    const bool is_queued = line && log->count < QUEUE_SIZE;
    if (is_queued) log->lines[(log->first + log->count++) % QUEUE_SIZE] = line;
    log->dropped += !is_queued;
    condition_broadcast(&log->has_changed);
    mutex_unlock(&log->lock);
    if (!is_queued) free(line);
}

static void *print_lines(void *state) {
    event_log *self = state;
    FILE *stream = self->json ? stdout : stderr;
    mutex_lock(&self->lock);
    while (self->count > 0 || !self->is_closing) {
        if (self->count == 0) {
            condition_wait(&self->has_changed, &self->lock);
            continue;
        }
        char *line = self->lines[self->first];
        self->first = (self->first + 1) % QUEUE_SIZE;
        const bool is_last = --self->count == 0;
        const uint64_t dropped = is_last ? self->dropped : 0;
        self->dropped -= dropped;
        mutex_unlock(&self->lock);
        /* A log that cannot be written is no reason to stop serving. */
        write_line_directly(stream, line);
        free(line);
        if (dropped > 0)
            log_event(self, "warning", NULL,
                      "warning: %" PRIu64
                      " lines were left out, since the log was not read in time",
                      dropped);
        /* Lines gather during this pause, so a busy server need not wake this thread for each. */
        if (is_last) sleep_nanoseconds(PAUSE_NANOSECONDS);
        mutex_lock(&self->lock);
    }
    self->has_ended = true;
    condition_broadcast(&self->has_changed);
    mutex_unlock(&self->lock);
    return NULL;
}

cmill_status log_open(event_log **log, bool json, cmill_error *error) {
    event_log *self = calloc(1, sizeof *self);
    if (!self) return FAIL_MEMORY(error, "the log");
    self->json = json;
    self->lock = (os_mutex)MUTEX_INITIALIZER;
    self->has_changed = (os_condition)CONDITION_INITIALIZER;
    if (!cmill_thread_start(&self->printer, WORKER_STACK_SIZE, print_lines, self)) {
        free(self);
        return FAIL_MEMORY(error, "a thread");
    }
    *log = self;
    return CMILL_OK;
}

bool log_close(event_log *log) {
    if (!log) return true;
    mutex_lock(&log->lock);
    log->is_closing = true;
    condition_broadcast(&log->has_changed);
    for (const double end = monotonic_seconds() + CLOSING_SECONDS;
         !log->has_ended && monotonic_seconds() < end;)
        cmill_condition_wait_for(&log->has_changed, &log->lock, CLOSING_SECONDS);
    const bool has_ended = log->has_ended;
    mutex_unlock(&log->lock);
    if (!has_ended) return false;
    thread_join(log->printer);
    condition_destroy(&log->has_changed);
    mutex_destroy(&log->lock);
    free(log);
    return true;
}
