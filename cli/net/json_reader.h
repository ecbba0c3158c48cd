/* Parses JSON from a server, keeping every number exact. These functions share no state, so they
 * need no lock. */
#ifndef CMILL_CLI_NET_JSON_READER_H
#define CMILL_CLI_NET_JSON_READER_H

#include "base/error.h"
#include "base/u256.h"

#include <jansson.h>

/* Fails because of something that a server did. Such a failure ends only the connection or the
 * request that met it. */
#define FAIL_SERVER(error, ...) FAIL(error, CMILL_ERROR_IO, __VA_ARGS__)

/* Parses `text` into *value, which the caller releases. Jansson refuses integers past 64 bits and
 * rounds fractions, so every number but a short integer comes out as a string of its own
 * characters. The message of a failure never quotes the text. */
cmill_status parse_server_json(const char *text, size_t size, json_t **value, cmill_error *error);

/* Returns whether a server's text has these words in it, in upper or lower case. */
bool mentions(const char *text, const char *words);

/* The next three functions accept a number or a string, and return NULL or false for anything
 * else. */

typedef struct {
    char text[24];
} number_buffer;

/* Returns a number's characters, which may be kept in `buffer`. */
const char *json_number_text(const json_t *value, number_buffer *buffer);

/* Reads a whole decimal number below 2^256. */
bool json_read_wide(const json_t *value, u256 *number);

/* Reads a whole decimal number from 0 to `max`. */
bool json_read_whole(const json_t *value, uint64_t max, uint64_t *number);

/* Reads a string of exactly `size` bytes in hex, with or without 0x. */
bool json_read_hex(const json_t *value, uint8_t *bytes, size_t size);

#endif
