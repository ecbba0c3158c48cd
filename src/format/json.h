/* Reads the two kinds of JSON file that an index has: an object of settings, and a list of counts.
 * They are streamed, since a list may have millions of items. The parser is our own so that the
 * kernels can be built with libc alone.
 *
 * A file must be JSON as RFC 8259 defines it, in UTF-8 or UTF-16, and may start with a byte-order
 * mark. Any other file fails with CMILL_CAUSE_DAMAGED. */
#ifndef CMILL_FORMAT_JSON_H
#define CMILL_FORMAT_JSON_H

#include "os/input_file.h"

/* This is a member that is wanted from an object. It holds a count, which is a whole number below
 * 10^18, or else a flag. The caller sets the first three fields and zeroes the rest. */
typedef struct {
    const char *key; /* in ASCII */
    bool is_required, is_flag;
    bool is_named;  /* The object has this key. */
    bool has_value; /* It has the key, and the value is not null. */
    uint64_t value; /* the count; or 1 for true, and 0 for false or null */
} json_member;

/* Fills in these members from the object that a file holds. The object's other members are only
 * checked to be well formed. */
cmill_status cmill_json_read_members(const input_file *file, json_member *members, size_t count,
                                     cmill_error *error);

/* Receives one item of a list. A failure ends the reading. */
typedef cmill_status count_taker(void *state, uint64_t count, cmill_error *error);

/* Reads a file that holds a list of counts, and passes each in turn to `take_count`. */
cmill_status cmill_json_read_counts(const input_file *file, count_taker *take_count, void *state,
                                    cmill_error *error);

#endif
