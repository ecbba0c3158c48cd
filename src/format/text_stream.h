/* A window that slides over the text of a file or a pipe. This is the one place where a file's text
 * is converted to UTF-8, so the code that reads the window knows nothing of encodings. */
#ifndef CMILL_FORMAT_TEXT_STREAM_H
#define CMILL_FORMAT_TEXT_STREAM_H

#include "format/unlabelled_text.h"
#include "os/byte_stream.h"

enum {
    MAX_LINE_SIZE = 1 << 20,
    TEXT_STEP = 1 << 17, /* bytes that are read at a time; they stay in the second-level cache */
    TEXT_PADDING = 16,   /* bytes past the window's end that a reader may look at */

    /* The buffer holds the window, which is a longest line with its CRLF and one converted block.
     * After that come the padding, and the block that waits to be converted. */
    TEXT_BLOCK_SIZE = TEXT_STEP + MAX_UNFINISHED_SIZE,
    TEXT_WINDOW_SIZE = MAX_LINE_SIZE + 2 + MAX_UTF8_GROWTH * TEXT_BLOCK_SIZE,
    TEXT_STREAM_MEMORY = TEXT_WINDOW_SIZE + TEXT_PADDING + TEXT_BLOCK_SIZE,
};

#define LINE_TOO_LONG                                                                              \
    "the line is longer than the limit of 1 MiB; check that this is the right file"

typedef struct {
    const char *text;
    size_t size;
} text_span;

typedef struct {
    const char *at, *end; /* *end is '\n', so that a search for a line's end needs no other bound */
    bool is_last;         /* whether the text ends at `end` */
} text_window;

/* How the bytes of the stream become the text of the window. */
typedef enum {
    TEXT_AS_BYTES,      /* they are copied unchanged */
    TEXT_UNLABELLED,    /* they are UTF-8 or Windows-1252, as unlabelled_text.h explains */
    TEXT_UTF16,         /* they are UTF-16, and a broken character becomes U+FFFD */
    TEXT_NAMED_ENCODING /* they are in the encoding that the user named; others are an error */
} text_decoding;

typedef struct {
    text_window window; /* the reader moves its `at` forward */
    byte_stream *bytes;
    char *buffer;

    text_decoding decoding;
    const char *encoding; /* NULL for TEXT_AS_BYTES and TEXT_UNLABELLED */
    text_converter converter;
    size_t pending_size; /* bytes that have been read and are not yet in the window */
    bool has_read_all;

    /* These give an invalid byte its line number, and are kept only for TEXT_NAMED_ENCODING. */
    uint64_t line_ends;
    char last_character;
} text_stream;

/* Opens a text whose window is all UTF-8. `encoding` is a name that iconv knows, or NULL for any of
 * UTF-8, UTF-16 and Windows-1252. The window starts with at least the first MiB. Close the stream
 * even if this fails. */
cmill_status cmill_text_open_as_utf8(text_stream *text, byte_stream *bytes, const char *encoding,
                                     cmill_error *error);

/* Opens a text in the same way, but converts it only if it is UTF-16. This suits text that may hold
 * paths and passwords, whose bytes must not change. */
cmill_status cmill_text_open(text_stream *text, byte_stream *bytes, cmill_error *error);

void cmill_text_close(text_stream *text);

/* Drops the text before the window's `at`, and adds the next block at its end. The window must not
 * be the last, and must hold no more than a longest line and its line end. */
cmill_status cmill_text_extend(text_stream *text, cmill_error *error);

/* Fails unless cmill_text_open_as_utf8 would take `encoding`, which may be NULL. */
cmill_status cmill_text_check_encoding(const char *encoding, cmill_error *error);

/* Steps over the LF, CRLF or CR at `at`. Returns NULL if the window ends too soon to tell which. */
static inline const char *past_line_end(const text_window *window, const char *at) {
    if (at + (*at == '\r') >= window->end) return window->is_last ? window->end : NULL;
    return at + 1 + (at[0] == '\r' && at[1] == '\n');
}

static inline const char *find_line_end(const char *at) {
    while (*at != '\n' && *at != '\r') at++;
    return at;
}

/* Returns the text from `at` to the end of its line. */
static inline text_span rest_of_line(const char *at) {
    return (text_span){at, (size_t)(find_line_end(at) - at)};
}

/* Takes every kind of space off both ends of a span. A byte-order mark counts as a space on any
 * line, because people join files end to end. */
text_span cmill_text_trim(text_span span);

#endif
