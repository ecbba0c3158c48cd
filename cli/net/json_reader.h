/* JSON from a server, with every number kept exact. None of this needs the miner's lock. */
#ifndef CMILL_CLI_NET_JSON_READER_H
#define CMILL_CLI_NET_JSON_READER_H

#include "base/error.h"
#include "base/u256.h"

#include <jansson.h>

/* A server's fault, which ends only the connection or request that met it. */
#define FAIL_SERVER(error, ...) FAIL(error, CMILL_ERROR_IO, __VA_ARGS__)

/* Jansson refuses integers past 64 bits and rounds fractions, so a number that is not a short
 * integer comes out as the string of its own characters. A message never quotes the text. */
cmill_status parse_server_json(const char *text, size_t size, json_t **value, cmill_error *error);

/* Each of these takes a number or a string, and is false or NULL for anything else. */

typedef struct {
    char text[24];
} number_buffer;

const char *json_number_text(const json_t *value, number_buffer *buffer);
bool json_read_wide(const json_t *value, u256 *number);
bool json_read_whole(const json_t *value, uint64_t most, uint64_t *number);

/* A string of exactly `size` bytes in hex, with or without 0x. */
bool json_read_hex(const json_t *value, uint8_t *bytes, size_t size);

#endif
