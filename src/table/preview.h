/* The "preview" of a table is its first MiB, from which its layout is worked out.
 *
 * The delimiter and the columns are decided by the last few rows of the preview's longest block of
 * numbers, because those are the furthest from any titles and headers.
 */
#ifndef CMILL_TABLE_PREVIEW_H
#define CMILL_TABLE_PREVIEW_H

#include "table/number_text.h"
#include "table/request.h"
#include "table/row.h"

enum { MAX_LAST_ROWS = 5 };

typedef struct {
    const table_request *request;
    text_window text;
    /* Each of these has room for MAX_CELLS cells. The first holds the current row of a walk, and
     * the second the row that was last split by itself. */
    text_span *walk_cells, *split_cells;

    /* Where each of the last rows of numbers starts. The very last one comes first. */
    const char *last_rows[MAX_LAST_ROWS];
    size_t last_row_count;
} table_preview;

/* Where a row lies in the preview. */
typedef struct {
    const char *start; /* NULL if there is no such row */
    const char *next;  /* the start of the row below it */
    uint64_t line, next_line;
    bool is_comment;
} row_place;

/* Finds the last rows of a preview whose other members are set. There may be none. */
cmill_status cmill_preview_find_last_rows(table_preview *preview, cmill_error *error);

/* Splits the row that begins at `start` into `row`, whose cells last until the next such call.
 * Returns false if it is not a whole row. */
bool cmill_preview_split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row);

/* Splits a row in the same way. Returns true only if one of its cells is a value and, unless the
 * delimiter is NO_DELIMITER, there are at least two cells. */
bool cmill_preview_split_values(const table_preview *preview, const char *start, int delimiter,
                                text_row *row);

/* Returns a walk from `start` down to the last line that the request allows. */
static inline row_walk walk_from(const table_preview *preview, const row_format *format,
                                 row_place start) {
    return (row_walk){.format = format,
                      .text = {start.start, preview->text.end, preview->text.is_last},
                      .next_line = start.line,
                      .last_line = preview->request->last_line,
                      .row.cells = preview->walk_cells};
}

static inline row_place top_of(const table_preview *preview) {
    return (row_place){.start = preview->text.at, .line = 1};
}

/* Returns where the line with this number starts, or the window's end if it has no such line. */
const char *cmill_start_of_line(const text_window *window, uint64_t number);

#endif
