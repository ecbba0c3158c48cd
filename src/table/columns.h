/* Reading a row as the names of a table's columns, and picking the columns that were asked for. */
#ifndef CMILL_TABLE_COLUMNS_H
#define CMILL_TABLE_COLUMNS_H

#include "table/shape.h"

/* Splits a row into `names` as a header would be split, which need not be as the data are. Returns
 * whether that gave one name for each column. */
bool cmill_columns_split_header(const table_preview *preview, const table_shape *shape,
                                row_place place, text_row *names);

/* Tells whether the request asks for any column in a way that cannot be its number. */
bool cmill_columns_are_named(const table_request *request, const table_shape *shape);

/* Tells whether `names` has every name that the request asks for. If so, `found` gets the index of
 * the column for each, and 0 for each column that is asked for by number. */
bool cmill_columns_find_names(const table_request *request, const table_shape *shape,
                              const text_row *names, size_t found[MAX_PICKS]);

/* The columns to read, counting from 0, in the order of the request. */
typedef struct {
    size_t columns[MAX_PICKS];
    size_t count;
} column_picks;

/* Tells whether a row has a value in each column that is picked. */
bool cmill_picks_have_values(const column_picks *picks, const text_row *row);

/* Tells whether a column is one of the picks. */
bool cmill_picks_include(const column_picks *picks, size_t column);

/* Picks the columns that the request asks for. `names` is NULL if the table has no header.
 * *lacks_a_name tells whether a failure is for want of a name, which another delimiter might find.
 */
cmill_status cmill_columns_pick(const table_request *request, const table_shape *shape,
                                const text_row *names, column_picks *picks, bool *lacks_a_name,
                                cmill_error *error);

/* Puts every column of numbers before the picks, which are the columns of x. `start` is the first
 * row of data. */
cmill_status cmill_columns_pick_all(const table_preview *preview, const table_shape *shape,
                                    row_place start, column_picks *picks, cmill_error *warning,
                                    cmill_error *error);

#endif
