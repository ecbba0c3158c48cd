/* Reads a stream of bytes a block at a time, and converts each block into the window of text. */
#include "format/text_stream.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Chooses the encoding of a text for which none was named, from its first two bytes. UTF-16 shows
 * itself by a byte-order mark, or by the zero half of a first character that is ASCII. Returns NULL
 * for any other text. */
static const char *choose_encoding(const byte_stream *bytes) {
    if (bytes->start_size < 2) return NULL;
    const uint8_t first = bytes->start[0], second = bytes->start[1];
    if ((first == 0xff && second == 0xfe) || (first && !second)) return "UTF-16LE";
    if ((first == 0xfe && second == 0xff) || (!first && second)) return "UTF-16BE";
    return NULL;
}

/* ---- Blocks ---- */

/* Returns the part of the buffer where bytes wait to be converted. */
static char *pending_bytes(const text_stream *text) {
    return text->buffer + TEXT_WINDOW_SIZE + TEXT_PADDING;
}

static void keep_pending(text_stream *text, const char *from, const char *end) {
    text->pending_size = (size_t)(end - from);
    memmove(pending_bytes(text), from, text->pending_size);
}

/* Puts the pending bytes at `block`, reads more after them, and gives the size of the whole. */
static cmill_status read_block(text_stream *text, char *block, size_t *size, cmill_error *error) {
    *size = text->pending_size;
    memmove(block, pending_bytes(text), *size);
    /* More than that are pending only if the last block did not fit in the window. */
    if (text->has_read_all || *size > MAX_UNFINISHED_SIZE) return CMILL_OK;
    size_t got;
    TRY(cmill_stream_read(text->bytes, block + *size, TEXT_STEP, &got, error));
    *size += got;
    text->has_read_all = got < TEXT_STEP;
    return CMILL_OK;
}

/* Adds a block of 8-bit text at *end, and moves *end past it. The block is read straight into the
 * window, and is copied only if it needs converting, which ASCII and UTF-8 do not. */
static cmill_status add_8_bit_block(text_stream *text, char **end, cmill_error *error) {
    char *block = *end;
    size_t size;
    TRY(read_block(text, block, &size, error));
    text->window.is_last = text->has_read_all;
    if (text->decoding == TEXT_AS_BYTES) {
        *end += size;
        return CMILL_OK;
    }
    const char *cut = text->has_read_all ? block + size : cmill_unlabelled_cut(block, block + size);
    if (cmill_utf8_valid_end(block, cut) == cut) {
        keep_pending(text, cut, block + size);
        *end += cut - block;
        return CMILL_OK;
    }
    const char *copy = memcpy(pending_bytes(text), block, size);
    conversion work = {.from = copy,
                       .from_end = copy + (cut - block),
                       .to = block,
                       .to_end = text->buffer + TEXT_WINDOW_SIZE};
    TRY(cmill_unlabelled_convert(&text->converter, &work, error));
    keep_pending(text, work.from_end, copy + size);
    *end = work.to;
    return CMILL_OK;
}

static bool is_bad_input(const text_stream *text, conversion_outcome outcome) {
    return outcome == CONVERSION_INVALID ||
           (outcome == CONVERSION_INCOMPLETE && text->has_read_all);
}

/* Converts UTF-16. A surrogate without its partner, or a last character that is cut short, becomes
 * U+FFFD. A block grows by at most half, so the window has room for it. */
static conversion_outcome convert_utf16(text_stream *text, conversion *work) {
    for (;;) {
        const conversion_outcome outcome = cmill_converter_run(&text->converter, work);
        if (!is_bad_input(text, outcome)) return outcome;
        memcpy(work->to, REPLACEMENT_CHARACTER, sizeof REPLACEMENT_CHARACTER - 1);
        work->to += sizeof REPLACEMENT_CHARACTER - 1;
        work->from = outcome == CONVERSION_INVALID ? work->from + sizeof(uint16_t) : work->from_end;
    }
}

static void count_line_ends(text_stream *text, const char *at, const char *end) {
    for (; at < end; at++) {
        if (*at == '\r' || (*at == '\n' && text->last_character != '\r')) text->line_ends++;
        text->last_character = *at;
    }
}

static cmill_status fail_bad_input(const text_stream *text, const conversion *work,
                                   conversion_outcome outcome, cmill_error *error) {
    const uint64_t line = text->line_ends + 1;
    const uint64_t offset = text->bytes->position - (uint64_t)(work->from_end - work->from);
    if (outcome == CONVERSION_INCOMPLETE)
        return FAIL_DAMAGED(error,
                            "line %" PRIu64 ": the text ends inside a character of " QUOTED_FORMAT
                            ", at offset %" PRIu64 "; check --encoding, and that the file is whole",
                            line, text->encoding, offset);
    return FAIL_DAMAGED(error,
                        "line %" PRIu64 ": the bytes at offset %" PRIu64
                        " are not a character of " QUOTED_FORMAT "; check --encoding",
                        line, offset, text->encoding);
}

/* Adds a block that iconv converts whole at *end, and moves *end past it. */
static cmill_status add_converted_block(text_stream *text, char **end, cmill_error *error) {
    char *block = pending_bytes(text);
    size_t size;
    TRY(read_block(text, block, &size, error));
    conversion work = {.from = block,
                       .from_end = block + size,
                       .to = *end,
                       .to_end = text->buffer + TEXT_WINDOW_SIZE};
    conversion_outcome outcome;
    if (text->decoding == TEXT_UTF16) {
        outcome = convert_utf16(text, &work);
    } else {
        outcome = cmill_converter_run(&text->converter, &work);
        count_line_ends(text, *end, work.to);
        if (is_bad_input(text, outcome)) return fail_bad_input(text, &work, outcome, error);
    }
    if (text->has_read_all && outcome == CONVERTED_ALL)
        text->window.is_last = cmill_converter_finish(&text->converter, &work) == CONVERTED_ALL;
    keep_pending(text, work.from, work.from_end);
    *end = work.to;
    return CMILL_OK;
}

/* ---- The stream ---- */

cmill_status cmill_text_extend(text_stream *text, cmill_error *error) {
    text_window *window = &text->window;
    const size_t kept = (size_t)(window->end - window->at);
    if (window->at != text->buffer) memmove(text->buffer, window->at, kept);
    char *end = text->buffer + kept;
    if (text->encoding)
        TRY(add_converted_block(text, &end, error));
    else
        TRY(add_8_bit_block(text, &end, error));
    memset(end, 0, TEXT_PADDING);
    *end = '\n';
    window->at = text->buffer;
    window->end = end;
    return CMILL_OK;
}

/* Takes the buffer and the converter of a stream whose decoding is set, and fills its window. */
static cmill_status start_reading(text_stream *text, cmill_error *error) {
    if (text->encoding) TRY(cmill_converter_open(&text->converter, text->encoding, error));
    text->buffer = malloc(TEXT_STREAM_MEMORY);
    if (!text->buffer) return FAIL_MEMORY(error, "a line of text");
    text_window *window = &text->window;
    window->at = window->end = text->buffer;
    while (!window->is_last && window->end - window->at <= MAX_LINE_SIZE)
        TRY(cmill_text_extend(text, error));
    return CMILL_OK;
}

cmill_status cmill_text_open_as_utf8(text_stream *text, byte_stream *bytes, const char *encoding,
                                     cmill_error *error) {
    *text = (text_stream){.bytes = bytes, .decoding = TEXT_NAMED_ENCODING, .encoding = encoding};
    if (!encoding) {
        text->encoding = choose_encoding(bytes);
        text->decoding = text->encoding ? TEXT_UTF16 : TEXT_UNLABELLED;
    }
    return start_reading(text, error);
}

cmill_status cmill_text_open(text_stream *text, byte_stream *bytes, cmill_error *error) {
    *text = (text_stream){.bytes = bytes, .encoding = choose_encoding(bytes)};
    text->decoding = text->encoding ? TEXT_UTF16 : TEXT_AS_BYTES;
    return start_reading(text, error);
}

void cmill_text_close(text_stream *text) {
    cmill_converter_close(&text->converter);
    free(text->buffer);
    text->buffer = NULL;
}

cmill_status cmill_text_check_encoding(const char *encoding, cmill_error *error) {
    if (!encoding) return CMILL_OK;
    text_converter converter;
    TRY(cmill_converter_open(&converter, encoding, error));
    cmill_converter_close(&converter);
    return CMILL_OK;
}

/* ---- Trimming ---- */

/* Tells whether the bytes at `at` are `space`. Their first byte nearly always shows that they are
 * not. */
static bool is_at(const char *at, text_span space) {
    return *at == *space.text && memcmp(at, space.text, space.size) == 0;
}

text_span cmill_text_trim(text_span span) {
    /* The last three are the end-of-file mark of DOS, and the no-break spaces U+00A0 and U+202F. */
    static const text_span spaces[] = {{" ", 1},    {"\t", 1},       {BYTE_ORDER_MARK, 3},
                                       {"\x1a", 1}, {"\xc2\xa0", 2}, {"\xe2\x80\xaf", 3}};
    size_t size_before;
    do {
        size_before = span.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            const text_span space = spaces[i];
            if (span.size >= space.size && is_at(span.text, space)) {
                span.text += space.size;
                span.size -= space.size;
            }
            if (span.size >= space.size && is_at(span.text + span.size - space.size, space))
                span.size -= space.size;
        }
    } while (span.size != size_before);
    return span;
}
