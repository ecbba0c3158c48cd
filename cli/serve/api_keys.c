/* Reads API keys, and compares a client's with them in constant time. */
#include "serve/api_keys.h"

#include "base/ascii.h"
#include "base/error.h"
#include "format/lines.h"
#include "hash/sha256.h"

#include <string.h>

static cmill_status take_key(void *state, const char *line, size_t size, cmill_error *error) {
    enum { MAX_KEY_BYTES = 4096 };
    api_keys *keys = state;
    if (line[0] == '#') return CMILL_OK;
    if (keys->count == MAX_API_KEYS) return FAIL_INPUT(error, "give at most %d keys", MAX_API_KEYS);
    for (size_t i = 0; i < size; i++)
        if (line[i] <= ' ' || line[i] > '~' || size > MAX_KEY_BYTES)
            return FAIL_INPUT(error,
                              "a key is up to %d characters of printable ASCII, with no space",
                              MAX_KEY_BYTES);
    cmill_sha256(keys->hashes[keys->count++], line, size);
    return CMILL_OK;
}

cmill_status read_api_keys(api_keys *keys, const char *path, cmill_error *error) {
    TRY(cmill_lines_read(path, take_key, keys, error));
    return keys->count > 0 ? CMILL_OK
                           : FAIL_INPUT(error, PATH_FORMAT " has no key; write one in it", path);
}

bool bears_api_key(const api_keys *keys, const char *authorization) {
    static const char scheme[] = "bearer ";
    if (!authorization || !ascii_starts_with_ignoring_case(authorization, scheme)) return false;
    const char *key = authorization + strlen(scheme);
    key += strspn(key, " ");
    size_t size = strlen(key);
    while (size > 0 && (key[size - 1] == ' ' || key[size - 1] == '\t')) size--;
    uint8_t hash[32];
    cmill_sha256(hash, key, size);
    bool is_known = false;
    for (size_t i = 0; i < keys->count; i++) {
        volatile uint8_t difference = 0;
        for (size_t byte = 0; byte < sizeof hash; byte++)
            difference |= hash[byte] ^ keys->hashes[i][byte];
        is_known |= difference == 0;
    }
    return is_known;
}
