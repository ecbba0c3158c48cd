/* Working out how a table of text is written, from its preview, which is its first MiB. Whatever
 * could be read in two ways is an error.
 *
 * The steps are these, and each uses only the results of those before it:
 *
 *   preview.h     finds the last rows of numbers
 *   delimiter.h   chooses the delimiter that splits them best
 *   shape.h       counts the columns, and finds which hold numbers
 *   row_kind.h    tells the rows of that shape from all other text
 *   header.h      finds the header and the first row of data
 *   columns.h     picks the columns that were asked for
 *   decimal.h     finds the decimal mark
 */
#ifndef CMILL_TABLE_LAYOUT_H
#define CMILL_TABLE_LAYOUT_H

#include "table/decimal.h"

typedef struct {
    table_shape shape;
    table_top top;
    column_picks picks;
    text_span names[MAX_PICKS]; /* of the picks; they lie in the preview, and may be empty */
    bool lacks_a_name;          /* after a failure, whether it was for a name that no header has */
    decimal_style decimal;
    /* The message of each is empty if there is nothing to say. */
    cmill_error comma_warning, columns_warning;
} table_layout;

/* Finds the last rows of a preview whose other members are set, and then the table's layout. */
cmill_status cmill_layout_find(table_preview *preview, table_layout *layout, cmill_error *error);

#endif
