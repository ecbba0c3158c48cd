/* The keys that let a client in. A file may have several, so that a key can be replaced gradually.
 */
#ifndef CMILL_CLI_SERVE_API_KEYS_H
#define CMILL_CLI_SERVE_API_KEYS_H

#include "checkmill/core.h"

enum { MAX_API_KEYS = 16 };

/* Only hashes are kept. Comparing those takes the same time whatever a key's length or contents. */
typedef struct {
    size_t count;
    uint8_t hashes[MAX_API_KEYS][32];
} api_keys;

/* Reads a file with a key on each line, of which there must be at least one. No message shows a
 * key. */
cmill_status read_api_keys(api_keys *keys, const char *path, cmill_error *error);

/* Returns whether the value of an Authorization header, which may be NULL, bears one of the keys.
 */
bool bears_api_key(const api_keys *keys, const char *authorization);

#endif
