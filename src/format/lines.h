/* Lines of ASCII data from a text file, however it was saved: UTF-8 or UTF-16, with or without a
 * byte-order mark, and with LF, CRLF or CR line ends. */
#ifndef CMILL_FORMAT_LINES_H
#define CMILL_FORMAT_LINES_H

#include "checkmill/core.h"

/* `line` is UTF-8, not empty, not terminated, and has no space at either end. */
typedef cmill_status line_visitor(void *state, const char *line, size_t size, cmill_error *error);

/* Visits each line that is not blank. "-" is standard input, and pipes will do. A visitor's failure
 * ends the reading, and its message gains the path and the line's number. */
cmill_status cmill_lines_read(const char *path, line_visitor *visit, void *state,
                              cmill_error *error);

#endif
