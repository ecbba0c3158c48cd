/* Walks a table's preview upwards from its end, to find the last rows of its longest block of
 * numbers. */
#include "table/preview.h"

#include "base/error.h"
#include "table/cell.h"

#include <string.h>

static row_outcome split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row) {
    row->cells = preview->split_cells;
    return cmill_row_split_at(&preview->text, start, delimiter, preview->request->comment, row);
}

bool cmill_preview_split(const table_preview *preview, const char *start, int delimiter,
                         text_row *row) {
    return split(preview, start, delimiter, row) == ROW_SPLIT;
}

static bool is_split_with_a_value(const text_row *row, int delimiter) {
    if (delimiter != NO_DELIMITER && row->count < 2) return false;
    for (size_t i = 0; i < row->filled; i++)
        if (cmill_cell_is_value(row->cells[i])) return true;
    return false;
}

bool cmill_preview_split_values(const table_preview *preview, const char *start, int delimiter,
                                text_row *row) {
    return cmill_preview_split(preview, start, delimiter, row) &&
           is_split_with_a_value(row, delimiter);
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

/* Tells whether a line holds a value under any delimiter that the table could have. If it does not,
 * *is_too_wide tells whether one of them gives it too many cells. */
static bool has_a_value(const table_preview *preview, const char *line, bool *is_too_wide) {
    static const int delimiters[] = {NO_DELIMITER, ';', '|', '\t', ',', SPACES};
    const int given = preview->request->delimiter;
    *is_too_wide = false;
    for (size_t i = 0; i < (given ? 2 : COUNT_OF(delimiters)); i++) {
        const int delimiter = given && i > 0 ? given : delimiters[i];
        text_row row;
        const row_outcome outcome = split(preview, line, delimiter, &row);
        if (outcome == ROW_SPLIT && is_split_with_a_value(&row, delimiter)) return true;
        if (outcome == ROW_TOO_WIDE) *is_too_wide = true;
    }
    return false;
}

static cmill_status fail_too_wide(const text_window *text, const char *line, cmill_error *error) {
    text_row row = {.line = 1};
    for (const char *at = text->at; at && at < line; row.line++)
        at = past_line_end(text, find_line_end(at));
    return cmill_row_fail(ROW_TOO_WIDE, &row, error);
}

/* Steps over the spaces, NULs, quotes, brackets, empty cells and signs at the start of a line. */
static const char *past_punctuation(const char *at) {
    static const char typographic_minus[] = "\xe2\x88\x92";
    if (memcmp(at, BYTE_ORDER_MARK, 3) == 0) at += 3;
    while (strchr(" \t,;|\"'([{+-.", *at)) at++;
    return memcmp(at, typographic_minus, 3) == 0 ? at + 3 : at;
}

/* Lines that follow one another and all have a value. Either all begin with a number, or none. */
typedef struct {
    const char *last_rows[MAX_LAST_ROWS];
    size_t length;
    size_t figure_lines; /* those that have no words at all */
    bool opens_with_numbers;
} block_of_lines;

/* Tells whether a block is more likely to be the data than the best of those below it. Settings lie
 * above the data more often than below, and seldom begin with a number. */
static bool is_better(const block_of_lines *block, const block_of_lines *best) {
    enum { MANY_LINES = 256 };
    if (best->length == 0) return true;
    if (block->opens_with_numbers != best->opens_with_numbers)
        return block->opens_with_numbers ? (block->figure_lines >= min_u64(best->length, 2) ||
                                            block->length > best->length) &&
                                               best->length < MANY_LINES
                                         : block->length >= (best->length > 1 ? MANY_LINES : 3);
    return block->length > (block->opens_with_numbers || best->length == 1 ? 2 : 8) * best->length;
}

cmill_status cmill_preview_find_last_rows(table_preview *preview, cmill_error *error) {
    enum { LINES_TRIED = 2048, LONG_ENOUGH = 256 };
    const table_request *request = preview->request;
    const text_window *text = &preview->text;
    const char *top = cmill_start_of_line(text, request->first_line);
    const char *line =
        request->last_line ? cmill_start_of_line(text, request->last_line + 1) : text->end;
    row_format format;
    cmill_row_format_make(&format, NO_DELIMITER, request->comment);

    block_of_lines block = {0}, best = {0};
    for (size_t tried = 0; line > top && tried < LINES_TRIED && block.length < LONG_ENOUGH;) {
        line = row_above(line, top);
        const char *first = past_punctuation(line);
        if (cmill_row_comment(&format, line) || first == find_line_end(first)) continue;
        bool is_too_wide;
        const bool is_valued = has_a_value(preview, line, &is_too_wide);
        if (!is_valued && tried == 0 && is_too_wide) return fail_too_wide(text, line, error);
        const bool opens_with_number = is_digit(*first);
        if (block.length > 0 && (!is_valued || opens_with_number != block.opens_with_numbers)) {
            if (is_better(&block, &best)) best = block;
            block.length = block.figure_lines = 0;
        }
        if (!is_valued) continue;
        tried++;
        block.opens_with_numbers = opens_with_number;
        if (block.length < MAX_LAST_ROWS) block.last_rows[block.length] = line;
        block.length++;
        if (cmill_line_is_figures(line)) block.figure_lines++;
    }
    if (block.length > 0 && is_better(&block, &best)) best = block;
    preview->last_row_count = min_u64(best.length, MAX_LAST_ROWS);
    memcpy(preview->last_rows, best.last_rows, sizeof best.last_rows);
    return CMILL_OK;
}
