/* The events that a miner reports to its operator, as timestamped lines or as JSON. They are
 * queued, and the main thread prints them, so that a stalled terminal or pipe does not stall the
 * mining. */
#ifndef CMILL_CLI_MINE_EVENTS_H
#define CMILL_CLI_MINE_EVENTS_H

#include "framework/output.h"
#include "mine/miner.h"

/* The kind of an event decides where its line of text goes. With --json, every event goes to
 * standard output as JSON, and only a warning gets a line of text too. */
typedef enum {
    EVENT_RESULT,  /* to standard output */
    EVENT_INFO,    /* to standard error, unless --quiet */
    EVENT_WARNING, /* to standard error */
} event_kind;

/* Queues an event. `name` and `fields` are for its JSON form; `fields` may be NULL, and is
 * released. The message is escaped, so it is safe for it to quote a server. */
void emit(miner *self, event_kind kind, const char *name, json_t *fields, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* Counts and reports what became of a find. `what` names the find, and `reason` may be NULL. */
void emit_verdict(miner *self, verdict outcome, json_t *fields, const char *what,
                  const char *reason);

/* Records that `server` is the one in use, and reports that if it was not before. */
void note_server_up(miner *self, const char *server);

/* Warns that a server failed and will be tried again after `pause` seconds. Returns `pause`. */
double note_server_error(miner *self, const char *server, const char *reason, double pause);

/* Adds one to *failures, and then works like note_server_error with a pause that grows with that
 * count. */
double note_server_down(miner *self, const char *server, const char *reason, unsigned *failures);

/* Returns text from outside as a JSON string, escaped so that it is harmless on a terminal. */
json_t *json_escaped(const char *text);

/* Returns an empty queue, or NULL if memory ran out. */
event_queue *events_create(void);
void events_destroy(event_queue *queue);
bool events_are_waiting(const miner *self);

/* Prints the queued lines, and releases the lock during each write. It stops the miner if a write
 * to standard output fails. */
void events_print(miner *self);

#endif
