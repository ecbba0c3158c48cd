/* Inflates a stream with zlib. A file may have several members, as `cat a.gz b.gz` makes. */
#include "table/gzip.h"

#include "base/error.h"

#ifdef HAVE_ZLIB

#include "os/library.h"

#include <stdlib.h>
#include <zlib.h>

#define ZLIB_FUNCTIONS(X)                                                                          \
    X(inflateInit2_)                                                                               \
    X(inflate)                                                                                     \
    X(inflateReset)                                                                                \
    X(inflateEnd)

struct gzip_reader {
    struct {
        ZLIB_FUNCTIONS(FUNCTION_POINTER)
    } zlib;
    z_stream state;
    bool is_started, is_between_members, has_ended;
    byte_stream compressed;
    uint8_t input[1 << 16];
};

static cmill_status read_inflated(void *source, uint8_t *to, size_t size, size_t *got,
                                  cmill_error *error) {
    gzip_reader *reader = source;
    z_stream *state = &reader->state;
    *got = 0;
    if (state->avail_in == 0) {
        size_t more;
        TRY(cmill_stream_read(&reader->compressed, reader->input, sizeof reader->input, &more,
                              error));
        state->next_in = reader->input;
        state->avail_in = (uInt)more;
    }
    const bool has_input = state->avail_in > 0;
    if (reader->is_between_members) {
        reader->has_ended = !has_input;
        /* Zeros may pad a file to whole blocks. */
        for (; state->avail_in > 0 && !*state->next_in; state->avail_in--) state->next_in++;
        if (state->avail_in == 0) return CMILL_OK;
        reader->zlib.inflateReset(state);
    }
    state->next_out = to;
    state->avail_out = (uInt)min_u64(size, MIB);
    const int result = reader->zlib.inflate(state, Z_NO_FLUSH);
    *got = (size_t)(state->next_out - to);
    reader->is_between_members = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR) return FAIL_MEMORY(error, "gzip");
    if (result == Z_OK || result == Z_STREAM_END) return CMILL_OK;
    return FAIL_DAMAGED(error, "the gzip data are %s; get the file again",
                        has_input ? "damaged" : "cut short");
}

static cmill_status read_uncompressed(void *source, uint8_t *to, size_t size, size_t *got,
                                      cmill_error *error) {
    const gzip_reader *reader = source;
    do TRY(read_inflated(source, to, size, got, error));
    while (*got == 0 && !reader->has_ended);
    return CMILL_OK;
}

cmill_status cmill_gzip_open(gzip_reader **opened, byte_stream *bytes, cmill_error *error) {
    static const char *const libraries[] = {ZLIB_FILES, NULL};
    static const char *const functions[] = {ZLIB_FUNCTIONS(FUNCTION_NAME) NULL};
    gzip_reader *reader = calloc(1, sizeof *reader);
    *opened = reader;
    if (!reader) return FAIL_MEMORY(error, "gzip");
    void *library = cmill_library_open(libraries, error);
    if (!library || cmill_library_bind(library, &reader->zlib, functions, error) != CMILL_OK)
        return FAIL_INPUT(error, "it is compressed with gzip, and zlib cannot be loaded; install "
                                 "that, or pipe the file through zcat");
    /* Adding 16 to the size of the window asks for gzip's header and checksum. */
    reader->is_started = reader->zlib.inflateInit2_(&reader->state, MAX_WBITS + 16, ZLIB_VERSION,
                                                    (int)sizeof reader->state) == Z_OK;
    if (!reader->is_started) return FAIL_MEMORY(error, "gzip");
    reader->compressed = *bytes;
    return cmill_stream_filter(bytes, (byte_filter){read_uncompressed, reader}, error);
}

void cmill_gzip_close(gzip_reader *reader) {
    if (reader && reader->is_started) reader->zlib.inflateEnd(&reader->state);
    free(reader);
}

#else

cmill_status cmill_gzip_open(gzip_reader **opened, byte_stream *bytes, cmill_error *error) {
    (void)bytes;
    *opened = NULL;
    return FAIL_INPUT(error, "it is compressed with gzip, and this build has no zlib; pipe it "
                             "through zcat");
}

void cmill_gzip_close(gzip_reader *reader) {
    (void)reader;
}

#endif
