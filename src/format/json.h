/* The two kinds of JSON file that an index has. They are streamed, since a list may have millions
 * of items, and read here so that the library depends on no other. */
#ifndef CMILL_FORMAT_JSON_H
#define CMILL_FORMAT_JSON_H

#include "checkmill/core.h"

/* A count is a whole number from 0 to 10^18. */
typedef struct {
    const char *key;
    bool is_required;
    bool is_there;  /* and not null */
    uint64_t value; /* a count; 1 for true and 0 for false */
} json_member;

/* Fills in these members of the object that a file holds, and passes over its others. */
cmill_status cmill_json_read_members(const char *path, json_member *members, size_t count,
                                     cmill_error *error);

typedef cmill_status count_taker(void *state, uint64_t count, cmill_error *error);

/* Hands over each item of a file that holds a list of counts. */
cmill_status cmill_json_read_counts(const char *path, count_taker *take_count, void *state,
                                    cmill_error *error);

#endif
