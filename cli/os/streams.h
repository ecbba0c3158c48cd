/* What the command does with streams of text, beyond the calls of ISO C. */
#ifndef CMILL_CLI_OS_STREAMS_H
#define CMILL_CLI_OS_STREAMS_H

#include <stdio.h>

/* Opens a file to add lines to, and creates it if it is absent. Returns NULL, with errno set, if it
 * cannot. */
FILE *open_to_append(const char *path);

/* Writes a line and its end without taking the stream's lock, which a write that blocks would keep.
 * Nothing may be waiting in the stream's buffer. Returns 0, or the errno of a failure. */
int write_line_directly(FILE *stream, const char *line);

/* Returns the errno value of the write to a stream that has just failed. It is EPIPE on every
 * system if the stream is a pipe whose reader has gone. */
int errno_of_write(void);

typedef void text_writer(void *state, FILE *stream);

/* Calls `write_text` and returns what it printed, for the caller to free. Returns NULL if memory
 * ran out. */
char *capture_text(text_writer *write_text, void *state);

#endif
