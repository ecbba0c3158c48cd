/* Writes to a standard stream without taking its lock, which a write that blocks would keep. */
#ifndef CMILL_CLI_OS_DIRECT_WRITE_H
#define CMILL_CLI_OS_DIRECT_WRITE_H

#include <stdio.h>

/* Writes a line and its end. Nothing may be waiting in the stream's buffer. Returns 0, or the errno
 * of a failure. */
int write_line_directly(FILE *stream, const char *line);

#endif
