/* What a caller wants from a table of text, and what it already knows of how the table is written.
 */
#ifndef CMILL_TABLE_REQUEST_H
#define CMILL_TABLE_REQUEST_H

#include "checkmill/core.h"

/* A "pick" is a column that is to be read. */
enum { MAX_PICKS = 256 };

typedef struct {
    /* The columns to read, each by its name or its number. If none is given, all are read, and the
     * table must have either one column or `whole_width` of them. */
    const char *columns[MAX_PICKS];
    size_t column_count;
    size_t whole_width;
    size_t x_count; /* this many of the last columns are x, and may hold times */

    const char *encoding; /* NULL for UTF-8, UTF-16 or Windows-1252 */

    /* Each of these is found from the text if it is 0. */
    int delimiter; /* a character, or a value such as SPACES from row.h */
    char decimal;
    const char *comment;            /* what begins a comment */
    uint64_t first_line, last_line; /* of the data, counting from 1 */

    cmill_warning_fn warn; /* may be NULL */
    void *warn_user;
} table_request;

#endif
