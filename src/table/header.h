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
    other_runs others;
    bool has_header_row; /* some row that is not a comment could be the header */
    bool has_settings;   /* some line above the data, other than the header, has a digit */

    /* This is the last row above the samples, if it is like them but not clearly one. */
    row_place doubtful;
    bool is_doubtful_alone; /* no other such row stands above it, and no empty row below */

    /* These are the lines of rows that were passed over, or 0. They are the first row with figures,
     * the first row of units, a heading just above the header, and a last row of words that has the
     * wrong number of cells. */
    uint64_t figures_line, units_line, title_line, misfit_line;
} table_top;

/* Reads the preview from its top down to the data. It fails if the only row that could be the
 * header has the wrong number of cells, and then sets *lacks_a_name if names were asked for. */
cmill_status cmill_header_find(const table_preview *preview, const table_shape *shape,
                               table_top *top, bool *lacks_a_name, cmill_error *error);

/* Settles what the doubtful row is, if it has a value in each column that is picked. Between a
 * header and the samples, a row such as "blank,0.2" is a sample with a label. With no header, one
 * such as "Rate,1000" is a setting, and one such as ",0,1" is an error. */
cmill_status cmill_header_settle_doubt(const table_preview *preview, const table_shape *shape,
                                       const column_picks *picks, table_top *top,
                                       cmill_error *error);

/* These say what has been passed over. Each leaves `warning` alone if there is nothing to say. */
void cmill_header_warn_of_rows(const table_preview *preview, const table_shape *shape,
                               const table_top *top, cmill_error *warning);
void cmill_header_warn_of_units(const table_top *top, cmill_error *warning);

#endif
