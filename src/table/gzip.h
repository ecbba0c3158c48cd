/* Reading a stream that is compressed with gzip, through zlib. The library is loaded when it is
 * first needed. */
#ifndef CMILL_TABLE_GZIP_H
#define CMILL_TABLE_GZIP_H

#include "os/byte_stream.h"

#include <string.h>

typedef struct gzip_reader gzip_reader;

static inline bool is_gzip(const byte_stream *bytes) {
    return bytes->start_size >= 3 && memcmp(bytes->start, "\x1f\x8b\x08", 3) == 0;
}

/* Makes a stream that has not been read yet give its uncompressed bytes, as a pipe would. The
 * reader must outlive that reading. Close it even if this fails. */
cmill_status cmill_gzip_open(gzip_reader **opened, byte_stream *bytes, cmill_error *error);

/* Closes a reader, which may be NULL. */
void cmill_gzip_close(gzip_reader *reader);

#endif
