/* Finds the fields of a text that are not UTF-8, and has iconv convert them from Windows-1252. */
#include "format/unlabelled_text.h"

#include "base/error.h"

#include <string.h>

/* ---- Checking UTF-8 ---- */

enum { CHUNK = 128 }; /* bytes that are checked together */

/* Returns the size of the UTF-8 character of two or more bytes at `at`, or 0 if there is none. */
static size_t multibyte_size(const char *at, const char *end) {
    if (end - at < 2 || !is_utf8_continuation(at[1])) return 0;
    const uint8_t first = (uint8_t)at[0], second = (uint8_t)at[1];
    if (first < 0xe0) return first >= 0xc2 ? 2 : 0;
    if (end - at < 3 || !is_utf8_continuation(at[2])) return 0;
    const bool is_overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
    const bool is_surrogate = first == 0xed && second >= 0xa0;
    const bool is_past_unicode = first > 0xf4 || (first == 0xf4 && second >= 0x90);
    if (is_overlong || is_surrogate || is_past_unicode) return 0;
    if (first < 0xf0) return 3;
    return end - at >= 4 && is_utf8_continuation(at[3]) ? 4 : 0;
}

/* Every byte of a table passes through the next two loops. They have no branches, so that the
 * compiler turns them into vector code. Both look at the two bytes before their chunk. */

static bool chunk_is_ascii(const uint8_t *chunk) {
    uint8_t bits = 0;
    for (int i = 0; i < CHUNK; i++) bits |= chunk[i];
    return (bits | chunk[-1] | chunk[-2]) < 0x80;
}

/* Tells whether a chunk has continuation bytes just where they are due, and none of the first bytes
 * that multibyte_size has to look at more closely. Its last character may be unfinished. */
static bool chunk_is_plain_utf8(const uint8_t *chunk) {
    uint8_t faults = 0;
    for (int i = 0; i < CHUNK; i++) {
        const uint8_t byte = chunk[i];
        const uint8_t is_due = (chunk[i - 1] >= 0xc0) | (chunk[i - 2] >= 0xe0);
        faults |= is_due ^ ((byte & 0xc0) == 0x80);
        faults |= ((byte & 0xfe) == 0xc0) | (byte == 0xe0) | (byte == 0xed) | (byte >= 0xf0);
    }
    return faults == 0;
}

/* Steps over chunks that are surely valid, and returns the start of the first character that is not
 * known to be. `from` is the start of a character, and at least two valid bytes lie before it. */
static const char *skip_valid_chunks(const char *from, const char *end) {
    const char *at = from;
    for (; end - at >= CHUNK; at += CHUNK)
        if (!chunk_is_ascii((const uint8_t *)at) && !chunk_is_plain_utf8((const uint8_t *)at))
            break;
    if (at == from) return at;
    at--;
    while (is_utf8_continuation(*at)) at--;
    return at;
}

const char *cmill_utf8_valid_end(const char *at, const char *end) {
    while (at < end) {
        /* One chunk is checked a character at a time, and then as many as possible are skipped. */
        const char *stop = at + min_u64((size_t)(end - at), CHUNK);
        while (at < stop) {
            const size_t size = (uint8_t)*at < 0x80 ? 1 : multibyte_size(at, end);
            if (size == 0) return at;
            at += size;
        }
        at = skip_valid_chunks(at, end);
    }
    return at;
}

/* ---- Fields ---- */

static bool ends_field(char byte) {
    return byte == '\n' || byte == '\r' || byte == '"' || byte == ',' || byte == ';' ||
           byte == '|' || byte == '\t';
}

/* Returns the start of the field that goes on at `at`, looking no further back than `limit`. */
static const char *field_start(const char *at, const char *limit) {
    while (at > limit && !ends_field(at[-1])) at--;
    return at;
}

const char *cmill_unlabelled_cut(const char *start, const char *end) {
    const char *limit = end - min_u64((size_t)(end - start), MAX_UNFINISHED_SIZE);
    const char *cut = field_start(end, limit);
    /* A field that is too long to keep whole is cut between two UTF-8 characters. */
    if (cut == limit && limit > start)
        while (cut < end && is_utf8_continuation(*cut)) cut++;
    /* ASCII is the same in both encodings, so it need not wait. */
    while (cut < end && (uint8_t)*cut < 0x80) cut++;
    return cut;
}

/* Copies the input up to `end` as it is. */
static void copy_until(conversion *work, const char *end) {
    const size_t size = (size_t)(end - work->from);
    memcpy(work->to, work->from, size);
    work->from = end;
    work->to += size;
}

/* Converts the input up to `end`. */
static void convert_until(text_converter *windows_1252, conversion *work, const char *end) {
    conversion field = *work;
    field.from_end = end;
    /* iconv refuses the five bytes that Windows-1252 leaves undefined, such as 0x81. They become
     * the control characters with the same numbers, as they do on Windows. */
    while (cmill_converter_run(windows_1252, &field) == CONVERSION_INVALID) {
        *field.to++ = '\xc2';
        *field.to++ = *field.from++;
    }
    work->from = end;
    work->to = field.to;
}

cmill_status cmill_unlabelled_convert(text_converter *windows_1252, conversion *work,
                                      cmill_error *error) {
    const size_t mark_size = strlen(BYTE_ORDER_MARK);
    for (;;) {
        const char *invalid = cmill_utf8_valid_end(work->from, work->from_end);
        if (invalid == work->from_end) break;
        if (!windows_1252->is_open) TRY(cmill_converter_open(windows_1252, "CP1252", error));
        const char *start = field_start(invalid, work->from), *end = invalid;
        while (end < work->from_end && !ends_field(*end)) end++;
        /* A byte-order mark is no part of the field that follows it. */
        if ((size_t)(end - start) >= mark_size && memcmp(start, BYTE_ORDER_MARK, mark_size) == 0)
            start += mark_size;
        copy_until(work, start);
        convert_until(windows_1252, work, end);
    }
    copy_until(work, work->from_end);
    return CMILL_OK;
}
