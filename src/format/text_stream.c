#include "format/text_stream.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00 };

char *cmill_text_put_utf8(char *to, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0) *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

static char *put_utf16_unit(text_stream *text, char *to, uint32_t unit) {
    const uint32_t high = text->high_surrogate, kind = unit & 0xfc00;
    text->high_surrogate = kind == HIGH_SURROGATE ? unit : 0;
    if (high && kind == LOW_SURROGATE)
        return cmill_text_put_utf8(to, 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)));
    if (high) to = cmill_text_put_utf8(to, REPLACEMENT_CHARACTER);
    if (kind == HIGH_SURROGATE) return to;
    return cmill_text_put_utf8(to, kind == LOW_SURROGATE ? REPLACEMENT_CHARACTER : unit);
}

/* The units wait at the buffer's far end. They grow by at most half on their way. */
static cmill_status read_utf16(text_stream *text, char **end, cmill_error *error) {
    uint8_t *raw = (uint8_t *)text->buffer + TEXT_STREAM_MEMORY - TEXT_STEP;
    size_t got;
    TRY(cmill_stream_read(text->bytes, raw, TEXT_STEP, &got, error));
    const size_t high = text->encoding == UTF16_LE;
    for (size_t i = 0; i + 1 < got; i += 2)
        *end = put_utf16_unit(text, *end, (uint32_t)raw[i + high] << 8 | raw[i + 1 - high]);
    text->window.is_last = got < TEXT_STEP;
    if (text->window.is_last && (got % 2 || text->high_surrogate))
        *end = cmill_text_put_utf8(*end, REPLACEMENT_CHARACTER);
    return CMILL_OK;
}

cmill_status cmill_text_extend(text_stream *text, cmill_error *error) {
    text_window *window = &text->window;
    const size_t kept = (size_t)(window->end - window->at);
    if (window->at != text->buffer) memmove(text->buffer, window->at, kept);
    char *end = text->buffer + kept;
    if (text->encoding == BYTES) {
        size_t got;
        TRY(cmill_stream_read(text->bytes, end, TEXT_STEP, &got, error));
        end += got;
        window->is_last = got < TEXT_STEP;
    } else {
        TRY(read_utf16(text, &end, error));
    }
    memset(end, 0, TEXT_PADDING);
    *end = '\n';
    window->at = text->buffer, window->end = end;
    return CMILL_OK;
}

/* Without a mark, the zero half of the first ASCII character gives UTF-16 away. */
static text_encoding detect_encoding(const byte_stream *bytes) {
    const uint8_t first = bytes->start[0], second = bytes->start[1];
    if (bytes->start_size < 2) return BYTES;
    if ((first == 0xff && second == 0xfe) || (first && !second)) return UTF16_LE;
    return (first == 0xfe && second == 0xff) || (!first && second) ? UTF16_BE : BYTES;
}

cmill_status cmill_text_open(text_stream *text, byte_stream *bytes, cmill_error *error) {
    *text = (text_stream){
        .bytes = bytes, .encoding = detect_encoding(bytes), .buffer = malloc(TEXT_STREAM_MEMORY)};
    if (!text->buffer) return FAIL_MEMORY(error, "a line of text");
    text_window *window = &text->window;
    window->at = window->end = text->buffer;
    while (!window->is_last && window->end - window->at <= MAX_LINE_SIZE)
        TRY(cmill_text_extend(text, error));
    return CMILL_OK;
}

void cmill_text_close(text_stream *text) {
    free(text->buffer);
    text->buffer = NULL;
}

text_span cmill_text_trim(text_span span) {
    static const char *const spaces[] = {" ",    "\t",       "\xef\xbb\xbf",
                                         "\x1a", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t before = 0; before != span.size;) {
        before = span.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            const size_t length = strlen(spaces[i]);
            if (span.size >= length && memcmp(span.text, spaces[i], length) == 0)
                span.text += length, span.size -= length;
            if (span.size >= length &&
                memcmp(span.text + span.size - length, spaces[i], length) == 0)
                span.size -= length;
        }
        /* Windows-1252's no-break space, where it cannot be the end of a UTF-8 character. */
        if (span.size > 0 && span.text[0] == '\xa0') span.text++, span.size--;
        if (span.size > 1 && span.text[span.size - 1] == '\xa0' &&
            !(span.text[span.size - 2] & 0x80))
            span.size--;
    }
    return span;
}
