/* Results on standard output. Every JSON result ends with the warnings that were given. */
#ifndef CMILL_CLI_FRAMEWORK_OUTPUT_H
#define CMILL_CLI_FRAMEWORK_OUTPUT_H

#include "framework/command.h"
#include "framework/warnings.h"

#include <jansson.h>

/* Prints part of a result that is not JSON. */
void print_text(const char *format, ...) PRINTF_LIKE(1, 2);

/* Fails if any of the result could not be written. */
cmill_status flush_result(const invocation *use);

/* Prints an object and releases it. NULL, which is how Jansson fails, is a failure. */
cmill_status print_json(const invocation *use, json_t *object);

/* The same with a list under `key` that is made an item at a time:
 * a tree of millions of results would take far more memory than they do. */
typedef json_t *json_item_maker(const void *items, size_t index);
cmill_status print_json_with_list(const invocation *use, json_t *object, const char *key,
                                  const void *items, size_t count, json_item_maker *make_item);

/* Prints the members of an object, its closing brace and a line end, and releases
 * it. This ends an object whose large members were printed as they were made. */
cmill_status print_json_rest(const invocation *use, json_t *object);

/* Sets a member and returns `object`; or, if either is NULL, releases both and returns NULL. */
json_t *with_member(json_t *object, const char *key, json_t *value);

/* Appends to an array in the same way. */
json_t *with_item(json_t *array, json_t *item);

/* Adds "devices" and "checked", from the account of the command's run. */
json_t *with_run_stats(const invocation *use, json_t *object);

/* Adds "valid", unless `valid` is NULL because nothing was given to judge by. */
json_t *with_verdict(json_t *object, const bool *valid);

/* The same as the end of a line of text. */
const char *verdict_text(const bool *valid);

/* Describes one of the context's devices. */
cmill_device_info describe_device(const invocation *use, uint32_t device);

typedef struct {
    char text[65];
} short_text;

short_text format_hex_32_bytes(const uint8_t bytes[32]);

/* 16 hex digits. */
short_text format_nonce(uint64_t nonce);

short_text format_whole(uint64_t number);

/* The shortest decimal that reads back as the same double; or nan, inf, -inf. */
short_text format_double(double value);

/* The same for JSON, where the last three are strings and a whole number is still a float. */
short_text format_json_double(double value);

#endif
