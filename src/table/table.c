#include "table/table.h"

#include "base/error.h"
#include "table/time_text.h"
#include "table/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CHOOSE_ROWS "choose the rows with --first-line and --last-line"

typedef enum { NUMBERS, TIMES, LARGE_INTEGERS } column_kind;

/* The first value of a column of x decides its kind, and is the origin unless that is NUMBERS. */
typedef struct {
    column_kind kind;
    moment origin;
} column_state;

struct text_table {
    text_stream text;
    table_request request;
    char *request_strings; /* holds the strings of `request` */
    table_layout layout;
    column_state columns[MAX_PICKS];
    uint64_t first_line, next_line, rows;
    bool watches_for_summary, watches_first_cell;
    uint64_t lines[ROWS_REMEMBERED];
    text_span cells[MAX_CELLS];
};

static cmill_status fail_cell(const text_table *table, size_t pick, const char *problem,
                              cmill_error *error) {
    const table_layout *layout = &table->layout;
    const text_span cell = cell_at(&layout->row, layout->picks[pick]);
    return FAIL_ROW(error, table->rows, "line %" PRIu64 ", column %zu: '%s' %s", layout->row.line,
                    layout->picks[pick] + 1, cmill_text_shown(cell).text, problem);
}

/* ---- Cells ---- */

/* For what the settled mark does not plainly read. */
NEVER_INLINE cmill_status read_unusual_number(text_table *table, size_t pick, double *value,
                                              cmill_error *error) {
    table_layout *layout = &table->layout;
    const text_span cell = cell_at(&layout->row, layout->picks[pick]);
    const char proved = cmill_decimal_mark_of(layout, cell);
    const bool has_point = memchr(cell.text, '.', cell.size);
    if (!layout->decimal) layout->decimal = proved;
    if (!layout->decimal && has_point && layout->trusts_point) layout->decimal = '.';
    const number_form form = cmill_number_read(&layout->powers, cell, layout->decimal, value);
    if (form == A_NUMBER || (form == A_NUMBER_IF_GROUPED && layout->has_groups)) return CMILL_OK;

    moment time;
    const char *problem = "is not a number; mend it, or " CHOOSE_ROWS;
    if (cell.size == 0)
        problem = "is empty; fill it in, write nan, or delete the row";
    else if (proved == ',')
        problem = "has a decimal comma, but the mark here is a point; mend it, or give --decimal";
    else if (proved == '.')
        problem = "has a decimal point, but the mark here is a comma; mend it, or give --decimal";
    else if (cmill_time_read(cell, &time))
        problem = "is a time, which only a column of times in --x can hold";
    else if (cmill_shape_is_value(layout, cell) && memchr(cell.text, ' ', cell.size))
        problem = "has a space in it; give --decimal comma if that sets off thousands";
    else if (cmill_shape_is_value(layout, cell))
        problem = has_point ? "can be read two ways; give --decimal point if that is a decimal "
                              "point, or --decimal comma if it sets off thousands"
                            : "can be read two ways; give --decimal comma if that is a decimal "
                              "comma, or --decimal point if it sets off thousands";
    else if (pick + layout->request->x_count >= layout->pick_count)
        problem = "is neither a number nor an ISO 8601 time such as 2024-01-31T09:30:00; mend it, "
                  "or " CHOOSE_ROWS;
    return fail_cell(table, pick, problem, error);
}

static bool read_integer(text_span cell, int64_t *integer) {
    if (cell.size > 0 && *cell.text == '+') cell.text++, cell.size--;
    const bool negative = cell.size > 0 && *cell.text == '-';
    *integer = 0;
    for (size_t i = negative; i < cell.size; i++)
        if (!is_digit(cell.text[i]) || __builtin_mul_overflow(*integer, 10, integer) ||
            __builtin_add_overflow(*integer, cell.text[i] - '0', integer))
            return false;
    if (negative) *integer = -*integer;
    return cell.size > negative;
}

static void classify_column(column_state *column, text_span first) {
    if (read_integer(first, &column->origin.seconds))
        column->kind = llabs(column->origin.seconds) >> 52 ? LARGE_INTEGERS : NUMBERS;
    else
        column->kind = cmill_time_read(first, &column->origin) ? TIMES : NUMBERS;
}

NEVER_INLINE cmill_status read_distance(text_table *table, size_t pick, double *value,
                                        cmill_error *error) {
    const text_span cell = cell_at(&table->layout.row, table->layout.picks[pick]);
    const moment origin = table->columns[pick].origin;
    moment time;
    if (table->columns[pick].kind == LARGE_INTEGERS) {
        if (read_integer(cell, &time.seconds) &&
            !__builtin_sub_overflow(time.seconds, origin.seconds, &time.seconds)) {
            *value = (double)time.seconds;
            return CMILL_OK;
        }
        TRY(read_unusual_number(table, pick, value, error));
        *value -= (double)origin.seconds;
        return CMILL_OK;
    }
    if (!cmill_time_read(cell, &time))
        return fail_cell(table, pick, "is not an ISO 8601 time, as those above it are", error);
    if (time.kind != origin.kind)
        return fail_cell(table, pick,
                         "and the first time differ in having a date or an offset from UTC; write "
                         "them alike",
                         error);
    *value = (double)(time.seconds - origin.seconds) + (time.fraction - origin.fraction);
    return CMILL_OK;
}

/* ---- Rows that are not what they seem ---- */

/* Whether the line, taken alone, is a row of this table. It replaces the row in hand. */
static bool reads_as_a_row(text_table *table, const char *line) {
    table_layout *layout = &table->layout;
    const char *end = find_line_end(line);
    while (*line == '"') line++;
    const text_window alone = {line, end, .is_last = true};
    /* An open quote stops the splitting, and leaves the cells before it. */
    cmill_shape_split(layout, alone, line, layout->format.delimiter);
    for (size_t i = 0; i < layout->pick_count; i++)
        if (!cmill_shape_is_value(layout, cell_at(&layout->row, layout->picks[i]))) return false;
    return true;
}

/* Two stray quotes would make one cell of the rows between them. */
NEVER_INLINE cmill_status check_long_row(text_table *table, cmill_error *error) {
    const text_row whole = table->layout.row;
    size_t rows = 0;
    for (const char *line = whole.start; line < table->text.window.at;
         line = find_line_end(line) + 1)
        rows += reads_as_a_row(table, line);
    if (rows < 2) return CMILL_OK;
    return FAIL_DAMAGED(error,
                        "line %" PRIu64 ": a quote makes one cell of rows of data, down to line "
                        "%" PRIu64 "; remove it or double it",
                        whole.line, whole.line + whole.lines - 1);
}

/* In a first column of names, #3 may be one of them. In a lone column, ##### may be a number that
 * was too wide. */
NEVER_INLINE cmill_status check_comment(text_table *table, cmill_error *error) {
    const table_layout *layout = &table->layout;
    const text_row comment = layout->row;
    const size_t hashes = strspn(comment.start, "#");
    const bool is_all_hashes =
        hashes >= 3 && comment.start + hashes == find_line_end(comment.start);
    if (layout->request->comment) return CMILL_OK;
    if (layout->is_numeric[0] ? !is_all_hashes || layout->width > 1 || table->rows == 0
                              : !reads_as_a_row(table, comment.start))
        return CMILL_OK;
    return FAIL_INPUT(error,
                      "line %" PRIu64 " could be a comment or a row; give --comment '%.*s' or "
                      "--comment none",
                      comment.line, 1 + (comment.comment[-1] == '/'),
                      comment.comment - 1 - (comment.comment[-1] == '/'));
}

/* If the first row has such a word, it is only a label. */
static cmill_status check_for_summary(text_table *table, cmill_error *error) {
    const text_row *row = &table->layout.row;
    for (size_t i = 0; i < row->filled; i++) {
        if (is_digit(*row->cells[i].text) || !cmill_word_is_summary(row->cells[i])) continue;
        table->watches_for_summary = false;
        if (table->rows == 0) break;
        return FAIL_ROW(error, table->rows,
                        "line %" PRIu64 ": '%s' marks a summary, not a sample; give --last-line "
                        "%" PRIu64 " to end above it, or any later line to count it",
                        row->line, cmill_text_shown(row->cells[i]).text, row->line - 1);
    }
    return CMILL_OK;
}

static void warn(const text_table *table, cmill_error *warning) {
    cmill_fail_in(warning, CMILL_ERROR_INPUT, table->text.bytes->file.path);
    if (table->request.warn) table->request.warn(warning->message, table->request.warn_user);
}

/* A setting such as "Rate,1000" would pass for a row if only its number is needed. */
NEVER_INLINE void check_first_cell(text_table *table) {
    const text_row *row = &table->layout.row;
    if (cmill_shape_is_value(&table->layout, row->cells[0])) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       "line %" PRIu64 " is taken as data, though it begins with '%s' and not a "
                       "number; if it is none, " CHOOSE_ROWS,
                       row->line, cmill_text_shown(row->cells[0]).text);
    warn(table, &warning);
    table->watches_first_cell = false;
}

NEVER_INLINE cmill_status fail_width(const text_table *table, cmill_error *error) {
    const text_row *row = &table->layout.row;
    const size_t count = row->filled > table->layout.width ? row->filled : row->count;
    return FAIL_ROW(error, table->rows,
                    "line %" PRIu64
                    " has %zu cell%s where the table has %zu; mend it, or " CHOOSE_ROWS,
                    row->line, count, count == 1 ? "" : "s", table->layout.width);
}

/* ---- Rows ---- */

static cmill_status read_row(text_table *table, double *values, cmill_error *error) {
    table_layout *layout = &table->layout;
    const text_row *row = &layout->row;
    if (UNLIKELY(row->filled != layout->width || row->count != layout->usual_count) &&
        !cmill_shape_fits(layout, &table->text.window))
        return fail_width(table, error);
    if (table->watches_for_summary) TRY(check_for_summary(table, error));
    for (size_t i = 0; i < layout->pick_count; i++) {
        const text_span cell = cell_at(row, layout->picks[i]);
        if (UNLIKELY(table->rows == 0) && i + layout->request->x_count >= layout->pick_count)
            classify_column(&table->columns[i], cell);
        if (table->columns[i].kind != NUMBERS)
            TRY(read_distance(table, i, &values[i], error));
        else if (cmill_number_read(&layout->powers, cell, layout->decimal, &values[i]) != A_NUMBER)
            TRY(read_unusual_number(table, i, &values[i], error));
    }
    if (table->watches_first_cell && !is_digit(*row->cells[0].text)) check_first_cell(table);
    table->rows++;
    return UNLIKELY(row->lines > 1) ? check_long_row(table, error) : CMILL_OK;
}

/* Moves to the next row of data, if there is one. */
static cmill_status next_row(text_table *table, bool *found, cmill_error *error) {
    table_layout *layout = &table->layout;
    text_window *window = &table->text.window;
    const uint64_t last_line = layout->request->last_line;
    *found = false;
    while (!*found && (!last_line || table->next_line <= last_line)) {
        const row_outcome outcome =
            cmill_row_next(&layout->format, window, &table->next_line, &layout->row);
        const char *end = outcome <= ROW_IS_COMMENT ? window->at : window->end;
        if (outcome > ROW_UNFINISHED || end - layout->row.start > MAX_LINE_SIZE + 2)
            return cmill_row_fail(outcome, &layout->row, error);
        if (outcome == ROW_SPLIT)
            *found = layout->row.filled > 0 && layout->row.line >= table->first_line;
        else if (outcome == ROW_IS_COMMENT)
            TRY(check_comment(table, error));
        else if (window->is_last)
            break;
        else
            TRY(cmill_text_extend(&table->text, error));
    }
    return CMILL_OK;
}

cmill_status cmill_table_read(text_table *table, double *values, size_t most, size_t *got,
                              cmill_error *error) {
    for (*got = 0; *got < most; ++*got, values += table->layout.pick_count) {
        bool found;
        TRY(cmill_stream_blame(table->text.bytes, next_row(table, &found, error), error));
        if (!found) break;
        table->lines[table->rows % ROWS_REMEMBERED] = table->layout.row.line;
        TRY(cmill_stream_blame(table->text.bytes, read_row(table, values, error), error));
    }
    return CMILL_OK;
}

/* If the data begin too far down to vote, the rows above them do, and are then passed over. */
static cmill_status place_first_line(text_table *table, cmill_error *error) {
    const text_window *sample = &table->text.window;
    table->first_line = table->request.first_line;
    const ptrdiff_t left = sample->end - cmill_shape_start_of_line(sample, table->first_line);
    if (table->first_line > 1 && sample->is_last && left == 0)
        return FAIL_INPUT(error,
                          PATH_FORMAT " has no line %" PRIu64 "; give a smaller --first-line",
                          table->text.bytes->file.path, table->first_line);
    if (!sample->is_last && left < MAX_LINE_SIZE / 16) table->request.first_line = 0;
    return CMILL_OK;
}

/* Converts the names of columns and the comment mark to UTF-8, which the text is in. A terminal or
 * a configuration file may have spelled them in Windows-1252. */
static cmill_status convert_request(text_table *table, cmill_error *error) {
    table_request *request = &table->request;
    const char **strings[MAX_PICKS + 1];
    size_t count = 0, size = 0;
    for (size_t i = 0; i < request->column_count; i++) strings[count++] = &request->columns[i];
    if (request->comment) strings[count++] = &request->comment;
    if (count == 0) return CMILL_OK;
    for (size_t i = 0; i < count; i++) size += MAX_UTF8_GROWTH * strlen(*strings[i]) + 1;
    table->request_strings = malloc(size);
    if (!table->request_strings) return FAIL_MEMORY(error, "the names of columns");

    conversion work = {.to = table->request_strings, .to_end = table->request_strings + size};
    text_converter converter = {0};
    cmill_status status = CMILL_OK;
    for (size_t i = 0; i < count && status == CMILL_OK; i++) {
        work.from = *strings[i];
        work.from_end = work.from + strlen(work.from);
        *strings[i] = work.to;
        status = cmill_unlabelled_convert(&converter, &work, error);
        *work.to++ = '\0';
    }
    cmill_converter_close(&converter);
    return status;
}

cmill_status cmill_table_open(text_table **opened, byte_stream *bytes, const table_request *request,
                              cmill_error *error) {
    text_table *table = *opened = calloc(1, sizeof *table);
    if (!table) return FAIL_MEMORY(error, "a table of text");
    TRY(cmill_stream_blame(
        bytes, cmill_text_open_as_utf8(&table->text, bytes, request->encoding, error), error));
    table_layout *layout = &table->layout;
    table->request = *request;
    TRY(convert_request(table, error));
    layout->request = &table->request;
    layout->sample = table->text.window;
    layout->row.cells = table->cells;
    cmill_powers_of_ten_fill(&layout->powers);
    TRY(place_first_line(table, error));
    TRY(cmill_stream_blame(table->text.bytes, cmill_layout_settle(layout, error), error));
    for (cmill_error *note = layout->notes; note < layout->notes + NOTE_COUNT; note++)
        if (note->message[0]) warn(table, note);
    table->text.window.at = layout->data_start;
    table->next_line = layout->data_line;
    table->watches_for_summary = !request->last_line && layout->width > layout->pick_count;
    table->watches_first_cell =
        layout->is_numeric[0] && !request->first_line && !request->last_line;
    for (size_t i = 0; i < layout->pick_count; i++)
        table->watches_first_cell &= layout->picks[i] > 0;
    return CMILL_OK;
}

void cmill_table_close(text_table *table) {
    if (!table) return;
    free(table->request_strings);
    cmill_text_close(&table->text);
    free(table);
}

uint64_t cmill_table_line_of(const text_table *table, uint64_t row) {
    return table->lines[row % ROWS_REMEMBERED];
}

size_t cmill_table_width(const text_table *table) {
    return table->layout.pick_count;
}
