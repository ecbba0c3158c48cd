/* What a caller wants from a table of text, and what it already knows of how the table is written.
 */
#ifndef CMILL_TABLE_REQUEST_H
#define CMILL_TABLE_REQUEST_H

#include "os/pool.h"

#include <string.h>

#define CHOOSE_ROWS "choose the rows with --first-line and --last-line"

/* A "pick" is a column that is to be read. */
enum { MAX_PICKS = 256 };

typedef struct {
    /* The columns to read, each by its name or its number. If none is given, all are read, and the
     * table must have either one column or `whole_width` of them. */
    const char *columns[MAX_PICKS];
    size_t column_count;
    size_t whole_width;
    size_t x_count;   /* this many of the last columns are x, and may hold times */
    uint32_t threads; /* if it is more than 1, `pool` helps to parse */
    bool has_date;    /* the very last column is the date of the one before, and counts as x */
    bool picks_all;   /* every other column of numbers is read too, and comes first */

    bool allows_missing;     /* an empty cell of y, or one such as n/a, is read as NaN */
    const char *time_format; /* NULL for the common spellings */
    double time_unit;        /* the seconds in the unit that times become; 0 is 1 */

    const char *encoding; /* NULL for UTF-8, UTF-16 or Windows-1252 */

    /* Each of these is found from the text if it is 0. */
    int delimiter; /* a character, or a value such as SPACES from row.h */
    char decimal;
    const char *comment;            /* what begins a comment */
    uint64_t first_line, last_line; /* of the data, counting from 1 */

    thread_pool *pool;

    cmill_warning_fn warn; /* may be NULL */
    void *warn_user;
} table_request;

static inline bool asks_for_all(const table_request *request) {
    return request->column_count == request->x_count + 1 && strcmp(request->columns[0], "all") == 0;
}

#endif
