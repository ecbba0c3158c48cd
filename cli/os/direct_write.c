/* Writes to a stream's descriptor, on POSIX systems. */
#include "os/direct_write.h"

void write_line_directly(FILE *stream, const char *line) {
    (void)dprintf(fileno(stream), "%s\n", line);
}
