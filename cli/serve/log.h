/* The server's log. A thread of its own prints the lines, so that a reader who has stopped reading
 * holds up no request. Lines that find the queue full are counted and dropped. */
#ifndef CMILL_CLI_SERVE_LOG_H
#define CMILL_CLI_SERVE_LOG_H

#include "base/error.h"

#include <jansson.h>

typedef struct event_log event_log;

/* With `json`, events go to standard output as JSON. Otherwise they go to standard error as text.
 */
cmill_status log_open(event_log **log, bool json, cmill_error *error);

/* Logs an event, from any thread. It takes `fields`, an object or NULL, which only JSON shows.
 * Control characters in the message are escaped. */
void log_event(event_log *log, const char *name, json_t *fields, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Prints what is left, and frees the log, which may be NULL. It returns false if the printing is
 * stuck. The process must then end without flushing its streams. */
bool log_close(event_log *log);

#endif
