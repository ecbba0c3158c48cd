/* Formats a miner's events, and keeps them in a bounded queue until they are printed. */
#include "mine/events.h"

#include "framework/arguments.h"
#include "mine/workers.h"
#include "os/clock.h"
#include "os/streams.h"
#include "os/system_error.h"
#include "os/wall_clock.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Only results may use the second half of the queue, so that other lines cannot crowd them out. */
enum { QUEUE_SIZE = 4096 };

typedef struct {
    FILE *stream;
    char *text;
} queued_line;

struct event_queue {
    queued_line lines[QUEUE_SIZE];
    size_t first, count;
    uint64_t dropped, written;
    FILE *file;
    bool is_failing; /* whether the last write to the file failed */
};

event_queue *events_create(FILE *file) {
    event_queue *queue = calloc(1, sizeof *queue);
    if (queue)
        queue->file = file;
    else if (file)
        fclose(file);
    return queue;
}

void events_destroy(event_queue *queue) {
    for (size_t i = 0; queue && i < queue->count; i++)
        free(queue->lines[(queue->first + i) % QUEUE_SIZE].text);
    if (queue && queue->file) fclose(queue->file);
    free(queue);
}

/* Takes over `text`. The line is dropped and counted if the queue is full, or if `text` is NULL
 * because memory ran out. */
static void enqueue(event_queue *queue, event_kind kind, FILE *stream, char *text) {
    if (text && queue->count < (kind == EVENT_RESULT ? QUEUE_SIZE : QUEUE_SIZE / 2)) {
        queue->lines[(queue->first + queue->count++) % QUEUE_SIZE] = (queued_line){stream, text};
    } else {
        free(text);
        queue->dropped++;
    }
}

void emit(miner *self, event_kind kind, const char *name, json_t *fields, const char *format, ...) {
    cmill_error formatted;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    va_end(arguments);
    /* This escapes control characters, and bytes that are not UTF-8. */
    cmill_error_format(&formatted, "%s", formatted.message);

    const time_stamp now = utc_time_stamp();
    char line[sizeof now + sizeof formatted + sizeof " warning: "];
    snprintf(line, sizeof line, "%s %s%s", now.text, kind == EVENT_WARNING ? "warning: " : "",
             formatted.message);
    if (self->log) enqueue(self->log, kind, self->log->file, strdup(line));
    const bool json = self->use->json, is_shown = kind != EVENT_DETAIL || !self->log;
    if (json && is_shown)
        enqueue(self->events, kind, stdout,
                format_event(name, now.text, fields, formatted.message));
    json_decref(fields);
    const bool is_suppressed = kind == EVENT_INFO && option_value(self->use, "--quiet");
    if (kind == EVENT_WARNING || (!json && is_shown && !is_suppressed))
        enqueue(self->events, kind, kind == EVENT_RESULT ? stdout : stderr, strdup(line));
    miner_notify_all(self);
}

void count_verdict(miner *self, worker *finder, verdict outcome) {
    self->verdicts[outcome]++;
    if (finder) finder->verdicts[outcome]++;
    if (outcome == ACCEPTED) self->last_accepted = monotonic_seconds();
}

void emit_verdict(miner *self, worker *finder, verdict outcome, json_t *fields, const char *what,
                  const char *reason) {
    static const event_kind kinds[] = {
        [ACCEPTED] = EVENT_RESULT, [REJECTED] = EVENT_WARNING, [STALE] = EVENT_INFO};
    count_verdict(self, finder, outcome);
    if (finder) fields = with_member(fields, "device", json_string(finder->info.id));
    if (reason) fields = with_member(fields, "reason", json_escaped(reason));
    emit(self, kinds[outcome], verdict_names[outcome], fields, "%s %s%s%s", what,
         verdict_names[outcome], reason ? ": " : "", reason ? reason : "");
}

void note_server_up(miner *self, const char *server) {
    if (self->server == server) return;
    self->server = server;
    emit(self, EVENT_INFO, "connected", json_pack("{s:o}", "server", json_escaped(server)),
         "connected to %s", server);
}

double note_server_error(miner *self, const char *server, const char *reason, double pause) {
    if (self->server == server) self->server = NULL;
    emit(self, EVENT_WARNING, "server_error",
         json_pack("{s:o, s:o, s:f}", "server", json_escaped(server), "reason",
                   json_escaped(reason), "retry_seconds", pause),
         "%s: %s; trying again in %.*f s", server, reason, pause < 10 ? 1 : 0, pause);
    return pause;
}

double note_server_down(miner *self, const char *server, const char *reason, unsigned *failures) {
    ++*failures;
    return note_server_error(self, server, reason,
                             backoff_seconds(*failures, 0.25, longest_retry_pause(self)));
}

bool events_are_waiting(const event_queue *queue) {
    return queue->count > 0;
}

uint64_t events_written(const event_queue *queue) {
    return queue->written;
}

static void note_log_write(miner *self, event_queue *queue, int code) {
    const bool was_failing = queue->is_failing;
    queue->is_failing = code != 0;
    if (code == 0 || was_failing) return;
    cmill_error error;
    cmill_fail_errno(&error, code, "write", option_value(self->use, "--log-file"));
    emit(self, EVENT_WARNING, "warning", NULL, "--log-file: %s", error.message);
}

void events_print(miner *self, event_queue *queue) {
    for (size_t left = queue->count; left > 0; left--) {
        const queued_line line = queue->lines[queue->first];
        queue->first = (queue->first + 1) % QUEUE_SIZE;
        queue->count--;
        miner_unlock(self);
        const int code = write_line_directly(line.stream, line.text);
        free(line.text);
        miner_lock(self);
        queue->written++;
        if (queue->file) note_log_write(self, queue, code);
        if (code && line.stream == stdout) {
            cmill_error error;
            cmill_fail_errno(&error, code, "write", "events to standard output");
            miner_check(self, CMILL_ERROR_IO, &error);
        }
    }
    const uint64_t dropped = queue->dropped;
    if (dropped == 0 || queue->count >= QUEUE_SIZE / 2) return;
    queue->dropped = 0;
    emit(self, EVENT_WARNING, "warning", NULL,
         "%" PRIu64 " lines were left out, since the %s in time", dropped,
         queue->file ? "log file did not take them" : "output was not read");
}
