/* The two kinds of JSON file that an index has. They are streamed, since a list may have millions
 * of items, and read here so that the library depends on no other.
 *
 * A file must be JSON as RFC 8259 has it, in UTF-8 or UTF-16, and may start with a byte-order mark.
 * Any other fails with CMILL_CAUSE_DAMAGED. */
#ifndef CMILL_FORMAT_JSON_H
#define CMILL_FORMAT_JSON_H

#include "os/input_file.h"

/* A member of an object. It holds a count, which is a whole number below 10^18, or else a flag. */
typedef struct {
    const char *key; /* in ASCII */
    bool is_required, is_flag;
    bool is_named;  /* the object has this key */
    bool is_there;  /* and its value is not null */
    uint64_t value; /* 1 for true, and 0 for false or null */
} json_member;

/* Fills in these members of the object that a file holds. Its others are only checked. */
cmill_status cmill_json_read_members(const input_file *file, json_member *members, size_t count,
                                     cmill_error *error);

typedef cmill_status count_taker(void *state, uint64_t count, cmill_error *error);

/* Hands over each item of a file that holds a list of counts. */
cmill_status cmill_json_read_counts(const input_file *file, count_taker *take_count, void *state,
                                    cmill_error *error);

#endif
