/* The events that a miner reports to its operator, as timestamped lines or as JSON. They are
 * queued, and threads of their own print them (display.h), so that a stalled terminal, pipe or disk
 * does not stall the mining. */
#ifndef CMILL_CLI_MINE_EVENTS_H
#define CMILL_CLI_MINE_EVENTS_H

#include "framework/output.h"
#include "mine/miner.h"

/* The kind of an event decides where its line of text goes. With --json, every event goes to
 * standard output as JSON, and only a warning gets a line of text too. The log file gets the
 * text of every event. */
typedef enum {
    EVENT_RESULT,  /* to standard output */
    EVENT_INFO,    /* to standard error, unless --quiet */
    EVENT_WARNING, /* to standard error */
    EVENT_DETAIL,  /* to the log file alone if there is one, and otherwise to standard error */
} event_kind;

/* Queues an event. `name` and `fields` are for its JSON form; `fields` may be NULL, and is
 * released. The message is escaped, so it is safe for it to quote a server. */
void emit(miner *self, event_kind kind, const char *name, json_t *fields, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* Counts what became of a find. `finder` is NULL if an earlier run made the find. */
void count_verdict(miner *self, worker *finder, verdict outcome);

/* Counts and reports what became of a find. `what` names the find, and `reason` may be NULL. */
void emit_verdict(miner *self, worker *finder, verdict outcome, json_t *fields, const char *what,
                  const char *reason);

/* Records that `server` is the one in use, and reports that if it was not before. */
void note_server_up(miner *self, const char *server);

/* Warns that a server failed and will be tried again after `pause` seconds. Returns `pause`. */
double note_server_error(miner *self, const char *server, const char *reason, double pause);

/* Adds one to *failures, and then works like note_server_error with a pause that grows with that
 * count. */
double note_server_down(miner *self, const char *server, const char *reason, unsigned *failures);

/* Returns an empty queue, or NULL if memory ran out. Its lines all go to `file`, which it takes
 * over, or to the standard streams if that is NULL. */
event_queue *events_create(FILE *file);
void events_destroy(event_queue *queue);
bool events_are_waiting(const event_queue *queue);

/* Returns how many lines of a queue have been written so far. */
uint64_t events_written(const event_queue *queue);

/* Prints the queued lines, and releases the lock during each write. A failed write to standard
 * output stops the miner, and one to the log file gives a warning. */
void events_print(miner *self, event_queue *queue);

#endif
