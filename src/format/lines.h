/* Reading a text file a line at a time, however it was saved: in an 8-bit encoding or UTF-16, with
 * or without a byte-order mark, and with LF, CRLF or CR line ends. */
#ifndef CMILL_FORMAT_LINES_H
#define CMILL_FORMAT_LINES_H

#include "checkmill/core.h"

/* Takes one line, which is not empty, has no NUL after it and has no space at either end. UTF-16
 * has become UTF-8, and other bytes are those of the file, since they may spell a path. */
typedef cmill_status line_visitor(void *state, const char *line, size_t size, cmill_error *error);

/* Calls `visit` for each line that is not blank. The path may be a pipe, and "-" is standard input.
 * If the visitor fails, the reading ends, and its message gains the path and the line's number. */
cmill_status cmill_lines_read(const char *path, line_visitor *visit, void *state,
                              cmill_error *error);

#endif
