/* Collects printed text with open_memstream. */
#include "os/memory_stream.h"

char *capture_text(text_writer *write_text, void *state) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) return NULL;
    write_text(state, stream);
    fclose(stream);
    return text;
}
