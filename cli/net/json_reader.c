#include "net/json_reader.h"

#include "format/codec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SHORT_INTEGER = 18, DEEPEST_NESTING = 64 };

static bool is_among(const char *at, const char *end, const char *set) {
    return at < end && *at && strchr(set, *at);
}

static const char *skip(const char *at, const char *end, const char *set) {
    while (is_among(at, end, set)) at++;
    return at;
}

/* Whether the whole token is a number by JSON's grammar. */
static bool is_number(const char *at, const char *end) {
    at += is_among(at, end, "-");
    if (!is_among(at, end, DECIMAL_DIGITS)) return false;
    at = *at == '0' ? at + 1 : skip(at, end, DECIMAL_DIGITS);
    if (is_among(at, end, ".")) {
        if (!is_among(++at, end, DECIMAL_DIGITS)) return false;
        at = skip(at, end, DECIMAL_DIGITS);
    }
    if (is_among(at, end, "eE")) {
        at += 1 + is_among(at + 1, end, "+-");
        if (!is_among(at, end, DECIMAL_DIGITS)) return false;
        at = skip(at, end, DECIMAL_DIGITS);
    }
    return at == end;
}

/* Quotes must not turn a bad text into a good one, as they would a number where a key belongs. */
static bool needs_quotes(const char *token, const char *after, const char *end) {
    const bool is_short_integer =
        after - token <= LONGEST_SHORT_INTEGER && skip(token, after, "-" DECIMAL_DIGITS) == after;
    return !is_short_integer && is_number(token, after) &&
           !is_among(skip(after, end, " \t\r\n"), end, ":");
}

static const char *end_of_string(const char *quote, const char *end) {
    for (const char *at = quote + 1; at < end; at++) {
        if (*at == '"') return at + 1;
        if (*at == '\\' && ++at == end) break;
    }
    return end;
}

/* Returns the copy's size, or SIZE_MAX if the nesting is too deep. */
static size_t quote_numbers(char *copy, const char *at, const char *end) {
    size_t size = 0;
    for (long depth = 0; at < end;) {
        const bool is_numeric = is_among(at, end, "-" DECIMAL_DIGITS);
        const char *after = *at == '"'   ? end_of_string(at, end)
                            : is_numeric ? skip(at, end, "+-.eE" DECIMAL_DIGITS)
                                         : at + 1;
        depth += is_among(at, end, "[{") - is_among(at, end, "]}");
        if (depth > DEEPEST_NESTING) return SIZE_MAX;
        const bool is_quoted = is_numeric && needs_quotes(at, after, end);
        if (is_quoted) copy[size++] = '"';
        while (at < after) copy[size++] = *at++;
        if (is_quoted) copy[size++] = '"';
    }
    return size;
}

cmill_status parse_server_json(const char *text, size_t size, json_t **value, cmill_error *error) {
    *value = NULL;
    char *copy = malloc(2 * size + 1); /* a number that gains two quotes has three characters */
    if (!copy) return FAIL_MEMORY(error, "a server's reply");
    const size_t copied = quote_numbers(copy, text, text + size);
    /* Jansson reports most allocations that fail as faults of the text, or not at all. */
    errno = 0;
    if (copied != SIZE_MAX) *value = json_loadb(copy, copied, 0, NULL);
    const bool lacks_memory = errno == ENOMEM;
    free(copy);
    if (*value) return CMILL_OK;
    if (lacks_memory) return FAIL_MEMORY(error, "a server's reply");
    return copied == SIZE_MAX
               ? FAIL_SERVER(error, "it sent JSON nested more than %d deep", DEEPEST_NESTING)
               : FAIL_SERVER(error, "it sent %zu bytes that are not JSON", size);
}

const char *json_number_text(const json_t *value, number_buffer *buffer) {
    if (!json_is_integer(value)) return json_string_value(value);
    snprintf(buffer->text, sizeof buffer->text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return buffer->text;
}

bool json_read_wide(const json_t *value, u256 *number) {
    number_buffer buffer;
    const char *text = json_number_text(value, &buffer);
    return text && cmill_digits_decode(number, text, 10);
}

bool json_read_whole(const json_t *value, uint64_t most, uint64_t *number) {
    u256 wide;
    if (!json_read_wide(value, &wide) || !u256_fits_64_bits(wide) || wide.limb[0] > most)
        return false;
    *number = wide.limb[0];
    return true;
}

bool json_read_hex(const json_t *value, uint8_t *bytes, size_t size) {
    return json_is_string(value) && cmill_hex_decode(bytes, size, json_string_value(value));
}
