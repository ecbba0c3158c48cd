/* A file, a pipe or standard input, read once from start to end. */
#ifndef CMILL_OS_BYTE_STREAM_H
#define CMILL_OS_BYTE_STREAM_H

#include "os/input_file.h"

/* Asked again and again while a pipe is silent. Anything but CMILL_OK ends the wait. */
typedef struct {
    cmill_status (*poll)(void *state); /* may be NULL */
    void *state;
} pipe_waiter;

typedef struct {
    input_file file; /* its path is the name for messages */
    bool is_regular; /* if so, `file` has a size and may also be read at any offset */
    bool has_ended;
    uint64_t position;
    pipe_waiter waiter;
    uint8_t start[8]; /* the first bytes, which tell the format; reading gives them again */
    size_t start_size;
} byte_stream;

/* "-" is standard input. Close the stream even if this fails. */
cmill_status cmill_stream_open(byte_stream *stream, const char *path, pipe_waiter waiter,
                               cmill_error *error);

/* Reads a regular file that is open. The file stays the caller's, so this stream is not closed. */
cmill_status cmill_stream_borrow(byte_stream *stream, const input_file *file, cmill_error *error);

void cmill_stream_close(byte_stream *stream);

/* Gets fewer than `size` bytes only at the end. A regular file ends where it did when it was
 * opened, and one that has shrunk is an error. */
cmill_status cmill_stream_read(byte_stream *stream, void *to, size_t size, size_t *got,
                               cmill_error *error);

/* Puts the stream's name before a complaint about its content, and returns `status`. A failed read
 * has named it already. */
cmill_status cmill_stream_blame(const byte_stream *stream, cmill_status status, cmill_error *error);

/* Such as "compressed with gzip; pipe it through zcat", if the first bytes are those of a format
 * that people mistake for ours. Otherwise NULL. */
const char *cmill_stream_foreign_format(const byte_stream *stream);

#endif
