/* Looking through the rows above a table's data, to tell its header from titles and settings. */
#ifndef CMILL_TABLE_HEADER_H
#define CMILL_TABLE_HEADER_H

#include "table/columns.h"

/* The rows that could be the header or the start of the data. Any but `body` may be absent.
 *
 * A "heading" is a row that looks like a header: it has a cell for each column, and mostly words
 * where the data have numbers. */
typedef struct {
    row_place named;         /* the last row that has every name that was asked for */
    row_place named_comment; /* the last comment that has them all */
    row_place heading;       /* the last heading */
    row_place heading_above; /* a heading on the line just above that one */
    row_place comment;       /* the last comment that looks like a header */

    /* A row just above the data that would be a heading, but has the wrong number of cells. */
    row_place misfit;
    size_t misfit_count;

    row_place doubtful;    /* the first row below the heading that could be data or a title */
    row_place body;        /* the first row that is more like data than like anything else */
    uint64_t figures_line; /* the first line that has numbers as a row of data would, or 0 */
} header_scan;

/* Reads the preview from its top down to the data. It needs two separate scratch arrays. */
cmill_status cmill_header_scan(const table_preview *preview, const table_shape *shape,
                               text_span *scratch, text_span *other_scratch, header_scan *scan,
                               cmill_error *error);

/* Gives the row that is the header, whose `start` is NULL if the table has none. It fails if the
 * only candidate has the wrong number of cells. */
cmill_status cmill_header_choose(const table_request *request, const table_shape *shape,
                                 const header_scan *scan, row_place *header, cmill_error *error);

#endif
