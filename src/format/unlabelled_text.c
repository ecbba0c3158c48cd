/* Finds the fields of a text that are not UTF-8, and has iconv convert them from Windows-1252. */
#include "format/unlabelled_text.h"

#include "base/bytes.h"
#include "base/error.h"

#include <string.h>

/* ---- Checking UTF-8 ---- */

/* Returns the first byte beyond ASCII, or `end`. Every byte of a table passes through here, so it
 * tests 32 bytes at a time. */
static const char *skip_ascii(const char *at, const char *end) {
    const uint64_t high_bits = 0x8080808080808080;
    for (; end - at >= 32; at += 32)
        if ((load_le64(at) | load_le64(at + 8) | load_le64(at + 16) | load_le64(at + 24)) &
            high_bits)
            break;
    for (; end - at >= 8; at += 8) {
        const uint64_t found = load_le64(at) & high_bits;
        if (found) return at + __builtin_ctzll(found) / 8;
    }
    while (at < end && (uint8_t)*at < 0x80) at++;
    return at;
}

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

const char *cmill_utf8_valid_end(const char *at, const char *end) {
    while (at < end) {
        if ((uint8_t)*at < 0x80) {
            at = skip_ascii(at, end);
            continue;
        }
        const size_t size = multibyte_size(at, end);
        if (size == 0) break;
        at += size;
    }
    return at;
}

/* ---- Fields ---- */

static bool ends_field(char byte) {
    return byte && strchr("\r\n\",;|\t", byte);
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
    return skip_ascii(cut, end);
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
