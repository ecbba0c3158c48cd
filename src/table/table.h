/* Reading columns of numbers from delimited text, in one pass. Once the data have begun, no row is
 * left out unless it is empty or a comment. */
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

/* Returns how many values each row gives. */
size_t cmill_table_width(const text_table *table);

/* Reads the next `max_rows` rows into `values`, one after another. It gets fewer only at the end.
 * In a column of x, times and whole numbers that are too large for float64 become distances from
 * the column's first value. */
cmill_status cmill_table_read(text_table *table, double *values, size_t max_rows, size_t *got,
                              cmill_error *error);

/* Returns the line of a row, which must be one of the last ROWS_REMEMBERED that were read. */
uint64_t cmill_table_line_of(const text_table *table, uint64_t row);

#endif
