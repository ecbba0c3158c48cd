/* Working out how a table of text is written, from its preview, which is its first MiB. Whatever
 * could be read in two ways is an error.
 *
 * The steps are these, and each uses only the results of those before it:
 *
 *   preview.h     finds the last rows of numbers
 *   delimiter.h   chooses the delimiter that splits them best
 *   shape.h       counts the columns, and finds which hold numbers
 *   header.h      finds the header among the rows at the top
 *   columns.h     picks the columns that were asked for
 *   data_start.h  finds the first row of data
 *   decimal.h     finds the decimal mark
 */
#ifndef CMILL_TABLE_LAYOUT_H
#define CMILL_TABLE_LAYOUT_H

#include "table/decimal.h"

typedef struct {
    table_shape shape;
    uint64_t header_line; /* 0 if there is no header */
    column_picks picks;
    data_start start;
    decimal_style decimal;
    cmill_error comma_warning; /* its message is empty if there is nothing to say */
} table_layout;

/* Finds the layout of the table whose first MiB is `text`. `scratch` has room for MAX_CELLS cells.
 */
cmill_status cmill_layout_find(const table_request *request, const powers_of_ten *powers,
                               text_window text, text_span *scratch, table_layout *layout,
                               cmill_error *error);

#endif
