/* Prints results on standard output, as text or as JSON. Every JSON result ends with the list of
 * the warnings that were given. */
#ifndef CMILL_CLI_FRAMEWORK_OUTPUT_H
#define CMILL_CLI_FRAMEWORK_OUTPUT_H

#include "framework/command.h"
#include "framework/warnings.h"

#include <jansson.h>

/* Prints part of a result, as printf does. A failed write is reported later, by flush_result. */
void print_text(const char *format, ...) PRINTF_LIKE(1, 2);

/* Flushes standard output, and fails if any of the result could not be written. */
cmill_status flush_result(const invocation *use);

/* Prints an object and releases it. If `object` is NULL, which is how Jansson reports a lack of
 * memory, this fails. */
cmill_status print_json(const invocation *use, json_t *object);

typedef json_t *json_item_maker(const void *items, size_t index);

/* Works like print_json, and puts a list of `count` items first, under `key`. Each item is made,
 * printed and released in turn, since a JSON tree of millions of results would take far more memory
 * than the results do. */
cmill_status print_json_with_list(const invocation *use, json_t *object, const char *key,
                                  const void *items, size_t count, json_item_maker *make_item);

/* Finishes an object whose opening brace and large members the caller has printed already. It
 * prints the members of `object`, the closing brace and a newline, and releases `object`. */
cmill_status print_json_rest(const invocation *use, json_t *object);

/* Sets a member and returns `object`. If `object` or `value` is NULL, it releases the other and
 * returns NULL, so that a chain of calls needs only one check. */
json_t *with_member(json_t *object, const char *key, json_t *value);

/* Appends an item and returns `array`. It treats NULL as with_member does. */
json_t *with_item(json_t *array, json_t *item);

/* Adds the members "devices" and "checked", from the statistics in use->run. */
json_t *with_run_stats(const invocation *use, json_t *object);

/* Adds the member "valid", unless `valid` is NULL because the user gave no target to compare
 * with. */
json_t *with_validity(json_t *object, const bool *valid);

/* Returns "  valid" or "  invalid" for the end of a line of text, or "" if `valid` is NULL. */
const char *validity_text(const bool *valid);

/* Describes one of the context's devices. */
cmill_device_info describe_device(const invocation *use, uint32_t device);

/* Returns the ending of a regular noun that follows this number. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

typedef struct {
    char text[65];
} short_text;

/* Formats 32 bytes as 64 hex digits. */
short_text format_hex_32_bytes(const uint8_t bytes[32]);

/* Formats a nonce as 16 hex digits. */
short_text format_nonce(uint64_t nonce);

/* Formats a number in decimal. */
short_text format_whole(uint64_t number);

/* Returns the shortest decimal that reads back as the same double, or nan, inf or -inf. */
short_text format_double(double value);

/* Works like format_double, but for JSON: nan, inf and -inf become strings, and a whole number gets
 * ".0" so that it is read as a float. */
short_text format_json_double(double value);

/* Returns an event as a line of JSON for the caller to free, or NULL if memory ran out. */
char *format_event(const char *name, const char *time, json_t *fields, const char *message);

/* Returns text from outside as a JSON string, escaped so that it is harmless on a terminal. */
json_t *json_escaped(const char *text);

#endif
