/* Collects in memory what a function prints to a stream. */
#ifndef CMILL_CLI_OS_MEMORY_STREAM_H
#define CMILL_CLI_OS_MEMORY_STREAM_H

#include <stdio.h>

typedef void text_writer(void *state, FILE *stream);

/* Calls `write_text` and returns what it printed, for the caller to free. Returns NULL if memory
 * ran out. */
char *capture_text(text_writer *write_text, void *state);

#endif
