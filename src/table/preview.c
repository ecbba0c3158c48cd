/* Walks a table's preview upwards from its end, to find its last rows of numbers. */
#include "table/preview.h"

#include "base/error.h"
#include "table/cell.h"

#include <string.h>

static const int usual_delimiters[] = {';', '|', '\t', ',', SPACES};

static row_outcome split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row) {
    return cmill_row_split_at(&preview->text, start, delimiter, preview->request->comment, row);
}

bool cmill_preview_split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row) {
    return split(preview, start, delimiter, row) == ROW_SPLIT;
}

bool cmill_preview_split_values(const table_preview *preview, const char *start, int delimiter,
                                text_row *row) {
    if (!cmill_preview_split(preview, start, delimiter, row)) return false;
    if (delimiter != NO_DELIMITER && row->count < 2) return false;
    for (size_t i = 0; i < row->filled; i++)
        if (cmill_cell_is_value(preview->powers, row->cells[i])) return true;
    return false;
}

const char *cmill_start_of_line(const text_window *window, uint64_t number) {
    const char *at = window->at;
    for (; number > 1 && at && at < window->end; number--)
        at = past_line_end(window, find_line_end(at));
    return at ? at : window->end;
}

/* ---- Stepping upwards ---- */

/* Returns the start of the line above `line`, which lies below `top`. */
static const char *line_above(const char *line, const char *top) {
    line--;
    while (line > top && line[-1] != '\n' && line[-1] != '\r') line--;
    return line;
}

/* Returns the line's last quote if it has an odd number of them, and otherwise NULL. */
static const char *unpaired_quote(const char *line) {
    const char *last = NULL;
    bool is_odd = false;
    for (const char *end = find_line_end(line); line < end; line++) {
        if (*line != '"') continue;
        last = line;
        is_odd = !is_odd;
    }
    return is_odd ? last : NULL;
}

/* Tells whether a line with an unpaired quote has a quote where a cell would begin. */
static bool opens_a_cell(const char *line) {
    for (const char *at = line, *last = unpaired_quote(line); at <= last; at++)
        if (*at == '"' && (at == line || strchr(",;|\t ", at[-1])) && !strchr(",;|\t\r\n", at[1]))
            return true;
    return false;
}

/* Returns the start of the row above `line`. That is further up than the line above if a quoted
 * cell spans several lines. */
static const char *row_above(const char *line, const char *top) {
    enum { LINES_TRIED = 64 };
    line = line_above(line, top);
    if (!unpaired_quote(line)) return line;
    const char *start = line;
    for (size_t tried = 0; start > top && tried < LINES_TRIED; tried++) {
        start = line_above(start, top);
        if (unpaired_quote(start)) return opens_a_cell(start) ? start : line;
    }
    return line;
}

/* ---- The last rows ---- */

/* Tells whether a line holds a value under any delimiter that the table could have. */
static bool has_a_value(const table_preview *preview, const char *line, text_span *scratch) {
    text_row row = {.cells = scratch};
    const int given = preview->request->delimiter;
    if (cmill_preview_split_values(preview, line, NO_DELIMITER, &row)) return true;
    if (given) return cmill_preview_split_values(preview, line, given, &row);
    for (size_t i = 0; i < COUNT_OF(usual_delimiters); i++)
        if (cmill_preview_split_values(preview, line, usual_delimiters[i], &row)) return true;
    return false;
}

/* Tells whether a line has too many cells under any delimiter that the table could have. */
static bool is_too_wide(const table_preview *preview, const char *line, text_span *scratch) {
    text_row row = {.cells = scratch};
    const int given = preview->request->delimiter;
    if (given) return split(preview, line, given, &row) == ROW_TOO_WIDE;
    for (size_t i = 0; i < COUNT_OF(usual_delimiters); i++)
        if (split(preview, line, usual_delimiters[i], &row) == ROW_TOO_WIDE) return true;
    return false;
}

static cmill_status fail_too_wide(const text_window *text, const char *line, cmill_error *error) {
    text_row row = {.line = 1};
    for (const char *at = text->at; at && at < line; row.line++)
        at = past_line_end(text, find_line_end(at));
    return cmill_row_fail(ROW_TOO_WIDE, &row, error);
}

/* Lines of nothing but figures are preferred, since a line such as "Rate: 1000" also has a number.
 * If there are too few of them, the last lines that have any value are taken instead. */
cmill_status cmill_preview_find_last_rows(table_preview *preview, text_span *scratch,
                                          cmill_error *error) {
    enum { LINES_TRIED = 256, MAX_ANY_ROWS = 3 };
    const table_request *request = preview->request;
    const text_window *text = &preview->text;
    const char *top = cmill_start_of_line(text, request->first_line);
    const char *line =
        request->last_line ? cmill_start_of_line(text, request->last_line + 1) : text->end;
    row_format format;
    cmill_row_format_make(&format, NO_DELIMITER, request->comment);

    const char **figure_rows = preview->last_rows, *any_rows[MAX_ANY_ROWS];
    size_t figure_count = 0, any_count = 0, tried = 0;
    while (line > top && figure_count < MAX_LAST_ROWS && tried < LINES_TRIED) {
        line = row_above(line, top);
        if (cmill_row_comment(&format, line)) continue;
        if (!has_a_value(preview, line, scratch)) {
            if (tried == 0 && is_too_wide(preview, line, scratch))
                return fail_too_wide(text, line, error);
            continue;
        }
        tried++;
        if (cmill_line_is_figures(line)) figure_rows[figure_count++] = line;
        if (any_count < MAX_ANY_ROWS) any_rows[any_count++] = line;
    }
    if (figure_count > 1 || (figure_count == 1 && figure_rows[0] == any_rows[0])) {
        preview->last_row_count = figure_count;
    } else {
        preview->last_row_count = any_count;
        memcpy(preview->last_rows, any_rows, any_count * sizeof *any_rows);
    }
    return CMILL_OK;
}
