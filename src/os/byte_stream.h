/* Reads a file, a pipe or standard input once, from start to end. */
#ifndef CMILL_OS_BYTE_STREAM_H
#define CMILL_OS_BYTE_STREAM_H

#include "os/input_file.h"

/* A stream calls `poll` again and again while it waits for a pipe. Any result but CMILL_OK ends the
 * wait, and becomes the result of the read. */
typedef struct {
    cmill_status (*poll)(void *state); /* may be NULL */
    void *state;
} pipe_waiter;

/* A filter gives a stream other bytes than those of its file. `read` sets *got to 0 only at their
 * end. */
typedef struct {
    cmill_status (*read)(void *state, uint8_t *to, size_t size, size_t *got, cmill_error *error);
    void *state;
} byte_filter;

typedef struct {
    input_file file;   /* its path is the name for messages */
    bool is_regular;   /* `file` has a size, and may also be read at any offset */
    bool has_ended;    /* the pipe has reported its end */
    uint64_t position; /* the bytes returned so far */
    pipe_waiter waiter;
    byte_filter filter; /* its `read` may be NULL */
    /* The first bytes are read at once, since they tell the format. Reads still return them. */
    uint8_t start[16];
    size_t start_size;
} byte_stream;

/* Opens `path`, or standard input if that is "-". Close the stream even if this fails. */
cmill_status cmill_stream_open(byte_stream *stream, const char *path, pipe_waiter waiter,
                               cmill_error *error);

/* Makes a stream of a regular file that is open already. The file stays the caller's, so do not
 * close this stream. */
cmill_status cmill_stream_borrow(byte_stream *stream, const input_file *file, cmill_error *error);

/* Starts a stream again as a pipe whose bytes come from `filter`. The filter may read the file
 * through a copy of the stream that was made before, and that is never closed. */
cmill_status cmill_stream_filter(byte_stream *stream, byte_filter filter, cmill_error *error);

/* Closes the stream. It is harmless on a zeroed struct. */
void cmill_stream_close(byte_stream *stream);

/* Reads the next `size` bytes, and sets *got to how many there were, which is fewer only at the
 * end. A regular file ends where it did when it was opened, and it is an error if it has shrunk. */
cmill_status cmill_stream_read(byte_stream *stream, void *to, size_t size, size_t *got,
                               cmill_error *error);

/* Puts the stream's name before the message if `status` is CMILL_ERROR_INPUT, and returns `status`.
 * Other errors come from a failed read, which has named the stream already. */
cmill_status cmill_stream_blame(const byte_stream *stream, cmill_status status, cmill_error *error);

/* Recognises, by the first bytes, the formats that people give by mistake. Returns a description
 * with advice, such as "compressed with gzip; pipe it through zcat", or NULL. */
const char *cmill_stream_foreign_format(const byte_stream *stream);

#endif
