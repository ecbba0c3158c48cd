/* Formats an error's message as one printable line, and keeps its cause and row behind the text. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Returns the length in bytes of the printable UTF-8 character at `text`, or 0 if there is none. */
static size_t printable_length(const unsigned char *text) {
    if (text[0] < 0x80) return text[0] >= 0x20 && text[0] != 0x7f ? 1 : 0;
    if (text[0] < 0xc2 || text[0] > 0xf4) return 0;
    const size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    /* A lower code is an overlong encoding or, in two bytes, a control character. */
    static const uint32_t min_code[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    const bool breaks_or_reorders_line =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (code < min_code[length] || code > 0x10ffff || surrogate || breaks_or_reorders_line)
        return 0;
    return length;
}

/* These details follow the text in cmill_error.message. They are not aligned there, so they are
 * copied in and out. */
typedef struct {
    uint64_t row; /* read only if the cause is CMILL_CAUSE_BAD_ROW */
    int64_t cause;
} error_details;

_Static_assert(MESSAGE_CAPACITY + sizeof(error_details) == sizeof((cmill_error *)0)->message,
               "the text and the details fill the message");

static error_details details_of(const cmill_error *error) {
    error_details details = {.cause = CMILL_CAUSE_OTHER};
    if (error) memcpy(&details, error->message + MESSAGE_CAPACITY, sizeof details);
    return details;
}

static void set_details(cmill_error *error, error_details details) {
    if (error) memcpy(error->message + MESSAGE_CAPACITY, &details, sizeof details);
}

cmill_cause cmill_error_cause(const cmill_error *error) {
    return (cmill_cause)details_of(error).cause;
}

int64_t cmill_error_row(const cmill_error *error) {
    const error_details details = details_of(error);
    return details.cause == CMILL_CAUSE_BAD_ROW ? (int64_t)details.row : -1;
}

void cmill_error_set_cause(cmill_error *error, cmill_cause cause) {
    set_details(error, (error_details){.cause = cause});
}

void cmill_error_set_row(cmill_error *error, uint64_t row) {
    set_details(error, (error_details){.cause = CMILL_CAUSE_BAD_ROW, .row = row});
}

PRINTF_LIKE(2, 0)
static void set_text(cmill_error *error, const char *format, va_list arguments) {
    /* The text is formatted in a buffer first, since the old message may be an argument. */
    char raw[MESSAGE_CAPACITY];
    vsnprintf(raw, sizeof raw, format, arguments);

    const unsigned char *from = (const unsigned char *)raw;
    size_t used = 0;
    while (*from && used + sizeof "\\xNN" <= MESSAGE_CAPACITY) {
        const size_t length = printable_length(from);
        if (length) {
            memcpy(error->message + used, from, length);
            used += length;
            from += length;
        } else {
            used += (size_t)snprintf(error->message + used, sizeof "\\xNN", "\\x%02x", *from);
            from++;
        }
    }
    error->message[used] = '\0';
}

void cmill_error_format(cmill_error *error, const char *format, ...) {
    if (!error) return;
    va_list arguments;
    va_start(arguments, format);
    set_text(error, format, arguments);
    va_end(arguments);
    error->system_error = 0;
    cmill_error_set_cause(error, CMILL_CAUSE_OTHER);
}

void cmill_error_reword(cmill_error *error, const char *format, ...) {
    if (!error) return;
    va_list arguments;
    va_start(arguments, format);
    set_text(error, format, arguments);
    va_end(arguments);
}

cmill_status cmill_fail_in(cmill_error *error, cmill_status status, const char *where) {
    if (status != CMILL_OK && error)
        cmill_error_reword(error, PATH_FORMAT ": %s", where, error->message);
    return status;
}
