/* The "preview" of a table is its first MiB, from which its layout is worked out.
 *
 * The delimiter and the columns are decided by the last few rows of the preview's longest block of
 * numbers, because those are the furthest from any titles and headers.
 *
 * Here and in the files that use a preview, a parameter called `scratch` is room for MAX_CELLS
 * cells. A function splits rows into it for its own use, and leaves nothing there for the caller.
 */
#ifndef CMILL_TABLE_PREVIEW_H
#define CMILL_TABLE_PREVIEW_H

#include "table/number_text.h"
#include "table/request.h"
#include "table/row.h"

enum { MAX_LAST_ROWS = 5 };

typedef struct {
    const table_request *request;
    const powers_of_ten *powers;
    text_window text;

    /* Where each of the last rows of numbers starts. The very last one comes first. */
    const char *last_rows[MAX_LAST_ROWS];
    size_t last_row_count;
} table_preview;

/* Finds the last rows of a preview whose other members are set. There may be none. */
cmill_status cmill_preview_find_last_rows(table_preview *preview, text_span *scratch,
                                          cmill_error *error);

/* Splits the row that begins at `start` into `row`. Returns false if it is not a whole row. */
bool cmill_preview_split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row);

/* Splits a row in the same way. Returns true only if one of its cells is a value and, unless the
 * delimiter is NO_DELIMITER, there are at least two cells. */
bool cmill_preview_split_values(const table_preview *preview, const char *start, int delimiter,
                                text_row *row);

/* Returns where the line with this number starts, or the window's end if it has no such line. */
const char *cmill_start_of_line(const text_window *window, uint64_t number);

#endif
