/* Deciding on which line a table's data begin, below its titles, its header and any row of units.
 *
 * The danger is that a bad first row of data passes for one of those, and is left out in silence.
 * So everything below the header is data, and without a header so is any row that could be.
 */
#ifndef CMILL_TABLE_DATA_START_H
#define CMILL_TABLE_DATA_START_H

#include "table/header.h"

typedef struct {
    const char *at; /* in the preview */
    uint64_t line;

    /* These tell the user what was assumed. The message is empty if there is nothing to say. */
    cmill_error title_warning, units_warning;
} data_start;

/* Finds where the data begin. It fails if a row could as well be the header as data. */
cmill_status cmill_data_start_find(const table_preview *preview, const table_shape *shape,
                                   const column_picks *picks, const header_scan *scan,
                                   text_span *scratch, data_start *start, cmill_error *error);

#endif
