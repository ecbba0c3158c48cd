/* Keeps a server's numbers exact by putting quotes round the long ones before Jansson parses the
 * text. */
#include "net/json_reader.h"

#include "base/ascii.h"
#include "format/codec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SHORT_INTEGER_LENGTH = 18, MAX_NESTING = 64 };

/* Returns whether there is a character at `at`, and it is one of those in `set`. */
static bool is_among(const char *at, const char *end, const char *set) {
    return at < end && *at && strchr(set, *at);
}

static const char *skip(const char *at, const char *end, const char *set) {
    while (is_among(at, end, set)) at++;
    return at;
}

/* Returns whether the whole token is a number by JSON's grammar. */
static bool is_number(const char *at, const char *end) {
    if (is_among(at, end, "-")) at++;
    if (!is_among(at, end, DECIMAL_DIGITS)) return false;
    at = *at == '0' ? at + 1 : skip(at, end, DECIMAL_DIGITS);
    if (is_among(at, end, ".")) {
        at++;
        if (!is_among(at, end, DECIMAL_DIGITS)) return false;
        at = skip(at, end, DECIMAL_DIGITS);
    }
    if (is_among(at, end, "eE")) {
        at++;
        if (is_among(at, end, "+-")) at++;
        if (!is_among(at, end, DECIMAL_DIGITS)) return false;
        at = skip(at, end, DECIMAL_DIGITS);
    }
    return at == end;
}

/* Returns whether the token that ends at `after` is a number to put in quotes. Quotes must not turn
 * invalid JSON into valid JSON, so a malformed number, or one in the place of a key, gets none. */
static bool needs_quotes(const char *token, const char *after, const char *end) {
    const bool is_short_integer = after - token <= MAX_SHORT_INTEGER_LENGTH &&
                                  skip(token, after, "-" DECIMAL_DIGITS) == after;
    return !is_short_integer && is_number(token, after) &&
           !is_among(skip(after, end, " \t\r\n"), end, ":");
}

static const char *end_of_string(const char *quote, const char *end) {
    for (const char *at = quote + 1; at < end; at++) {
        if (*at == '"') return at + 1;
        if (*at == '\\' && at + 1 < end) at++;
    }
    return end;
}

/* Copies the text, with quotes round each number that needs them. Returns the copy's size, or
 * SIZE_MAX if the nesting is too deep. */
static size_t quote_numbers(char *copy, const char *at, const char *end) {
    size_t size = 0;
    long depth = 0;
    while (at < end) {
        const char *after = at + 1;
        bool is_quoted = false;
        if (*at == '"') {
            after = end_of_string(at, end);
        } else if (is_among(at, end, "-" DECIMAL_DIGITS)) {
            after = skip(at, end, "+-.eE" DECIMAL_DIGITS);
            is_quoted = needs_quotes(at, after, end);
        } else if (is_among(at, end, "[{")) {
            depth++;
        } else if (is_among(at, end, "]}")) {
            depth--;
        }
        if (depth > MAX_NESTING) return SIZE_MAX;
        if (is_quoted) copy[size++] = '"';
        while (at < after) copy[size++] = *at++;
        if (is_quoted) copy[size++] = '"';
    }
    return size;
}

cmill_status parse_server_json(const char *text, size_t size, json_t **value, cmill_error *error) {
    *value = NULL;
    /* Twice the size is enough, since a number that gains two quotes has at least three
     * characters. */
    char *copy = malloc(2 * size + 1);
    if (!copy) return FAIL_MEMORY(error, "a server's reply");
    const size_t copied = quote_numbers(copy, text, text + size);
    /* Jansson reports most failed allocations as errors in the text, or not at all, so errno has to
     * tell. */
    errno = 0;
    if (copied != SIZE_MAX) *value = json_loadb(copy, copied, 0, NULL);
    const bool lacks_memory = errno == ENOMEM;
    free(copy);
    if (*value) return CMILL_OK;
    if (lacks_memory) return FAIL_MEMORY(error, "a server's reply");
    return copied == SIZE_MAX
               ? FAIL_SERVER(error, "it sent JSON nested more than %d deep", MAX_NESTING)
               : FAIL_SERVER(error, "it sent %zu bytes that are not JSON", size);
}

const char *json_number_text(const json_t *value, number_buffer *buffer) {
    if (!json_is_integer(value)) return json_string_value(value);
    snprintf(buffer->text, sizeof buffer->text, "%lld", (long long)json_integer_value(value));
    return buffer->text;
}

bool json_read_wide(const json_t *value, u256 *number) {
    number_buffer buffer;
    const char *text = json_number_text(value, &buffer);
    return text && cmill_digits_decode(number, text, 10);
}

bool json_read_whole(const json_t *value, uint64_t max, uint64_t *number) {
    u256 wide;
    if (!json_read_wide(value, &wide) || !u256_fits_64_bits(wide) || wide.limb[0] > max)
        return false;
    *number = wide.limb[0];
    return true;
}

bool json_read_hex(const json_t *value, uint8_t *bytes, size_t size) {
    return json_is_string(value) && cmill_hex_decode(bytes, size, json_string_value(value));
}

bool mentions(const char *text, const char *words) {
    for (; *text; text++)
        if (ascii_starts_with_ignoring_case(text, words)) return true;
    return false;
}
