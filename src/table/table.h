/* Reading columns of numbers from delimited text, in one pass. Between the first sample and the
 * last, no row is left out unless it is empty or a comment. */
#ifndef CMILL_TABLE_TABLE_H
#define CMILL_TABLE_TABLE_H

#include "table/layout.h"

typedef struct text_table text_table;

enum { ROWS_REMEMBERED = 1 << 15 };

/* The bytes that an open table holds. */
#define TABLE_MEMORY                                                                               \
    (ROWS_REMEMBERED * sizeof(uint64_t) + TEXT_STREAM_MEMORY + MAX_CELLS * sizeof(text_span) +     \
     sizeof(table_layout) + sizeof(powers_of_ten))

/* Opens a table, and works out its layout from its first MiB. The stream and the request's encoding
 * must outlive the table. Close it even if this fails. */
cmill_status cmill_table_open(text_table **opened, byte_stream *bytes, const table_request *request,
                              cmill_error *error);

/* Closes a table, which may be NULL. */
void cmill_table_close(text_table *table);

typedef struct {
    size_t width;             /* how many values each row gives */
    const size_t *columns;    /* the column of each, counting from 0 */
    const char *const *names; /* the name of each, which is empty if the header gives none */
    bool picks_all;           /* whether "all" was taken to mean every column of numbers */
    bool has_settings;        /* whether the lines above the data have figures */

    /* These describe the first column of x, and are known once a row has been read. */
    bool has_times;
    int64_t x_origin; /* what has been subtracted from a column of large integers, or else 0 */
} table_facts;

/* Describes a table. The pointers last as long as it is open. */
table_facts cmill_table_facts(const text_table *table);

/* Gives the value that a limit such as "2024-01-31 09:30" or "1.5" has on the table's x, once a row
 * has been read. Returns false if it is not a number, or a time of the kind that x holds. */
bool cmill_table_place(const text_table *table, const char *text, double *x);

/* Reads the next `max_rows` rows into `values`, one after another. It gets fewer only at the end.
 * In a column of x, times and whole numbers that are too large for float64 become distances from
 * the column's first value. */
cmill_status cmill_table_read(text_table *table, double *values, size_t max_rows, size_t *got,
                              cmill_error *error);

/* Returns the line of a row, which must be one of the last ROWS_REMEMBERED that were read. */
uint64_t cmill_table_line_of(const text_table *table, uint64_t row);

#endif
