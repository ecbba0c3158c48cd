/* Opens, writes and captures streams of text, on POSIX systems. */
#include "os/streams.h"

#include <errno.h>

FILE *open_to_append(const char *path) {
    return fopen(path, "a");
}

int write_line_directly(FILE *stream, const char *line) {
    return dprintf(fileno(stream), "%s\n", line) < 0 ? errno : 0;
}

int errno_of_write(void) {
    return errno;
}

char *capture_text(text_writer *write_text, void *state) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) return NULL;
    write_text(state, stream);
    fclose(stream);
    return text;
}
