/* Columns of numbers from delimited text, in one pass. No row is passed over unless it is empty or
 * a comment. */
#ifndef CMILL_TABLE_TABLE_H
#define CMILL_TABLE_TABLE_H

#include "table/layout.h"

typedef struct text_table text_table;

enum { ROWS_REMEMBERED = 1 << 15 };

#define TABLE_MEMORY                                                                               \
    (ROWS_REMEMBERED * sizeof(uint64_t) + TEXT_STREAM_MEMORY + MAX_CELLS * sizeof(text_span) +     \
     sizeof(table_layout))

/* The stream, and the strings of the request, must outlive the table. Close it even if this fails.
 */
cmill_status cmill_table_open(text_table **opened, byte_stream *bytes, const table_request *request,
                              cmill_error *error);

/* `table` may be NULL. */
void cmill_table_close(text_table *table);

/* The values that each row gives. */
size_t cmill_table_width(const text_table *table);

/* Gets fewer than `most` rows only at the end. Times, and whole numbers too
 * large for float64, become distances from the first in their column. */
cmill_status cmill_table_read(text_table *table, double *values, size_t most, size_t *got,
                              cmill_error *error);

/* For one of the last ROWS_REMEMBERED rows that were read. */
uint64_t cmill_table_line_of(const text_table *table, uint64_t row);

#endif
