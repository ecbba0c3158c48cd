/* Reading the rows above a table's data, to find the header and the row where the data begin.
 *
 * The danger is that a bad first row of data passes for a title or a setting. So a damaged row that
 * touches the data counts as data, and any other row that might be data gets a warning.
 */
#ifndef CMILL_TABLE_HEADER_H
#define CMILL_TABLE_HEADER_H

#include "table/columns.h"
#include "table/row_kind.h"

typedef struct {
    row_place header; /* it may be absent, or lie in a comment */
    row_place start;  /* the first row of data */
    /* This is a row that is not clearly data, but would be read as data if it had a value in each
     * column that is picked. It may be absent. */
    row_place doubtful;
    other_runs others;
    bool has_settings; /* some line above the data, other than the header, has a digit */

    /* These tell the user what was assumed. The message is empty if there is nothing to say. */
    cmill_error title_warning, units_warning;
} table_top;

/* Reads the preview from its top down to the data. It needs two separate scratch arrays. It fails
 * if the only row that could be the header has the wrong number of cells, and then sets
 * *lacks_a_name if names were asked for. */
cmill_status cmill_header_find(const table_preview *preview, const table_shape *shape,
                               text_span *scratch, text_span *other_scratch, table_top *top,
                               bool *lacks_a_name, cmill_error *error);

/* Fails if the doubtful row would be read without complaint, as "t,400,500" would with --y 2. */
cmill_status cmill_header_check_doubt(const table_preview *preview, const table_shape *shape,
                                      const column_picks *picks, const table_top *top,
                                      text_span *scratch, cmill_error *error);

#endif
