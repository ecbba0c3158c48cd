/* What a miner tells its operator: timestamped lines, or JSON events. They are queued and the main
 * thread prints them, so a terminal or pipe that stalls does not stall the mining. */
#ifndef CMILL_CLI_MINE_EVENTS_H
#define CMILL_CLI_MINE_EVENTS_H

#include "framework/output.h"
#include "mine/miner.h"

typedef enum {
    EVENT_RESULT,  /* to standard output */
    EVENT_NEWS,    /* to standard error, unless --quiet */
    EVENT_WARNING, /* to standard error, with --json too */
} event_kind;

/* Takes over `fields`, which may be NULL. The message is escaped, so it may quote a server. */
void emit(miner *self, event_kind kind, const char *name, json_t *fields, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* Counts and tells what became of a find. `what` names it, and `reason` may be NULL. */
void emit_verdict(miner *self, verdict outcome, json_t *fields, const char *what,
                  const char *reason);

/* Makes `server` the one in use. */
void note_server_up(miner *self, const char *server);

/* Warns that the server will be tried again after `pause` seconds, and returns those. */
double note_server_error(miner *self, const char *server, const char *reason, double pause);

/* The same with a pause that grows with `failures`, which it counts up. */
double note_server_down(miner *self, const char *server, const char *reason, unsigned *failures);

/* Outside text as a JSON string that is harmless on a terminal. */
json_t *json_escaped(const char *text);

event_queue *events_create(void);
void events_destroy(event_queue *queue);
bool events_are_waiting(const miner *self);

/* Prints the queue, without the lock. Stops the miner if standard output has failed. */
void events_print(miner *self);

#endif
