/* Reads the JSON body of a request. Nearly all of a body is vectors, which would take Jansson
 * longer to parse than a search takes, and ten times their memory. A first pass therefore moves
 * them into one array of floats, and leaves Jansson a number in the place of each matrix. The
 * functions here use no socket or clock, so they can be fuzzed. */
#ifndef CMILL_CLI_SERVE_BODY_H
#define CMILL_CLI_SERVE_BODY_H

#include "base/error.h"

#include <jansson.h>

enum {
    MAX_NESTING = 64,
    MAX_JSON_VALUES = 1000000, /* not counting the elements of vectors */
};

/* In place of an object's matrix of either kind, Jansson sees one of these keys with the number of
 * its run. A client could write them too, but could only name a run of its own body. */
#define ROWS_KEY "#r"
#define BASE64_KEY "#b"

/* This is a run of a body's floats. If they came as base64, `rows` is 0 and a shape must say more.
 */
typedef struct {
    size_t first, count, rows;
} float_run;

typedef struct {
    json_t *object;
    float *floats;
    size_t float_count, float_capacity;
    float_run *runs;
    size_t run_count, run_capacity;
} request_body;

/* Is asked before more memory is used, and returns whether it may be. */
typedef bool memory_asker(void *state, uint64_t size);

/* Parses `size` bytes that are followed by a NUL, and overwrites them as it does. They must be a
 * JSON object. A refusal of memory is CMILL_ERROR_MEMORY. Release `body`, which starts as zeros,
 * even if this fails. */
cmill_status parse_body(request_body *body, char *text, size_t size, memory_asker *ask, void *state,
                        cmill_error *error);

void release_body(request_body *body);

#endif
