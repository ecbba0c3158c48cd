/* A window that slides over a text. UTF-16 becomes UTF-8, and other bytes stay as they are. */
#ifndef CMILL_FORMAT_TEXT_STREAM_H
#define CMILL_FORMAT_TEXT_STREAM_H

#include "os/byte_stream.h"

enum {
    MAX_LINE_SIZE = 1 << 20,
    TEXT_STEP = 1 << 17, /* read at a time: it stays in the second-level cache */
    TEXT_PADDING = 16,   /* bytes past the end that may be read */
    TEXT_STREAM_MEMORY = MAX_LINE_SIZE + 3 * TEXT_STEP + TEXT_PADDING,
};

#define LINE_TOO_LONG                                                                              \
    "the line is longer than the limit of 1 MiB; check that this is the right file"

typedef struct {
    const char *text;
    size_t size;
} text_span;

typedef struct {
    const char *at, *end; /* *end is '\n', so that a search for a line's end needs no other bound */
    bool is_last;         /* nothing follows `end` */
} text_window;

typedef enum { BYTES, UTF16_LE, UTF16_BE } text_encoding;

typedef struct {
    text_window window; /* the reader moves its `at` */
    byte_stream *bytes;
    text_encoding encoding;
    uint32_t high_surrogate;
    char *buffer;
} text_stream;

/* The window starts with at least the first MiB. Close the stream even if this fails. */
cmill_status cmill_text_open(text_stream *text, byte_stream *bytes, cmill_error *error);

void cmill_text_close(text_stream *text);

/* Adds to the window, which is not the last and holds no more than a longest line and its end. */
cmill_status cmill_text_extend(text_stream *text, cmill_error *error);

/* Steps over the LF, CRLF or CR at `at`. NULL if the window ends too soon to tell. */
static inline const char *past_line_end(const text_window *window, const char *at) {
    if (at + (*at == '\r') >= window->end) return window->is_last ? window->end : NULL;
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

static inline const char *find_line_end(const char *at) {
    while (*at != '\n' && *at != '\r') at++;
    return at;
}

/* Takes every kind of space off both ends. A byte-order mark counts as one anywhere, since files
 * get joined end to end. */
text_span cmill_text_trim(text_span span);

/* Writes a code point in 1 to 4 bytes, and returns their end. */
char *cmill_text_put_utf8(char *to, uint32_t code);

#endif
