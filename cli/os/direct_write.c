/* Writes to a stream's descriptor, on POSIX systems. */
#include "os/direct_write.h"

#include <errno.h>

int write_line_directly(FILE *stream, const char *line) {
    return dprintf(fileno(stream), "%s\n", line) < 0 ? errno : 0;
}
