/* Reads the rows of a table whose layout has been found, and refuses any row that contradicts it.
 */
#include "table/table.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/time_text.h"
#include "table/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CHOOSE_ROWS "choose the rows with --first-line and --last-line"

typedef enum { NUMBERS, TIMES, LARGE_INTEGERS } column_kind;

/* The first value in a column of x decides the column's kind. Unless that is NUMBERS, each value is
 * given as its distance from the first, which float64 can hold without losing digits. */
typedef struct {
    column_kind kind;
    moment origin;
} column_state;

struct text_table {
    text_stream text;
    table_request request;
    char *request_strings; /* holds the request's names and comment mark, in UTF-8 */
    powers_of_ten powers;
    table_layout layout;
    column_state columns[MAX_PICKS];

    text_row row;        /* the row that is being read */
    uint64_t first_line; /* rows above this line are left out */
    uint64_t next_line;
    uint64_t rows; /* how many have been read */
    bool checks_for_summary, checks_first_cell;
    uint64_t lines[ROWS_REMEMBERED]; /* a ring of the line numbers of the latest rows */
    text_span cells[MAX_CELLS];
};

/* ---- Cells ---- */

static text_span picked_cell(const text_table *table, size_t pick) {
    return cell_at(&table->row, table->layout.picks.columns[pick]);
}

static bool is_x(const text_table *table, size_t pick) {
    return pick + table->request.x_count >= table->layout.picks.count;
}

static cmill_status fail_cell(const text_table *table, size_t pick, const char *problem,
                              cmill_error *error) {
    return FAIL_ROW(error, table->rows, "line %" PRIu64 ", column %zu: '%s' %s", table->row.line,
                    table->layout.picks.columns[pick] + 1,
                    cmill_text_shown(picked_cell(table, pick)).text, problem);
}

/* Says why a cell cannot be read as a number, and what to do about it. */
static const char *describe_problem(const text_table *table, size_t pick) {
    const text_span cell = picked_cell(table, pick);
    if (cell.size == 0) return "is empty; fill it in, write nan, or delete the row";
    const char proved = cmill_decimal_mark_of(&table->powers, cell);
    if (proved == ',')
        return "has a decimal comma, but the mark here is a point; mend it, or give --decimal";
    if (proved == '.')
        return "has a decimal point, but the mark here is a comma; mend it, or give --decimal";
    moment time;
    if (cmill_time_read(cell, &time))
        return "is a time, which only a column of times in --x can hold";
    if (cmill_cell_is_value(&table->powers, cell)) {
        if (memchr(cell.text, ' ', cell.size))
            return "has a space in it; give --decimal comma if that sets off thousands";
        if (memchr(cell.text, '.', cell.size))
            return "can be read two ways; give --decimal point if that is a decimal point, or "
                   "--decimal comma if it sets off thousands";
        return "can be read two ways; give --decimal comma if that is a decimal comma, or "
               "--decimal point if it sets off thousands";
    }
    if (is_x(table, pick))
        return "is neither a number nor an ISO 8601 time such as 2024-01-31T09:30:00; mend it, "
               "or " CHOOSE_ROWS;
    return "is not a number; mend it, or " CHOOSE_ROWS;
}

/* Reads a cell that is not a plain number with the decimal mark found so far. It may have thousands
 * set off, or be the first number to show the mark. */
NEVER_INLINE cmill_status read_unusual_number(text_table *table, size_t pick, double *value,
                                              cmill_error *error) {
    decimal_style *decimal = &table->layout.decimal;
    const text_span cell = picked_cell(table, pick);
    if (!decimal->mark) decimal->mark = cmill_decimal_mark_of(&table->powers, cell);
    if (!decimal->mark && decimal->trusts_point && memchr(cell.text, '.', cell.size))
        decimal->mark = '.';
    const number_form form = cmill_number_read(&table->powers, cell, decimal->mark, value);
    if (form == A_NUMBER || (form == A_NUMBER_IF_GROUPED && decimal->has_groups)) return CMILL_OK;
    return fail_cell(table, pick, describe_problem(table, pick), error);
}

/* Reads a whole number. Returns false if the cell is anything else, or does not fit in 64 bits. */
static bool read_integer(text_span cell, int64_t *integer) {
    const char *at = cell.text, *end = at + cell.size;
    if (at < end && *at == '+') at++;
    const bool negative = at < end && *at == '-';
    if (negative) at++;
    *integer = 0;
    if (at == end) return false;
    for (; at < end; at++) {
        if (!is_digit(*at)) return false;
        if (__builtin_mul_overflow(*integer, 10, integer)) return false;
        if (__builtin_add_overflow(*integer, *at - '0', integer)) return false;
    }
    if (negative) *integer = -*integer;
    return true;
}

static void classify_column(column_state *column, text_span first) {
    if (read_integer(first, &column->origin.seconds))
        column->kind = llabs(column->origin.seconds) >> 52 ? LARGE_INTEGERS : NUMBERS;
    else
        column->kind = cmill_time_read(first, &column->origin) ? TIMES : NUMBERS;
}

/* Reads a time or a large integer, as its distance from the first in its column. */
NEVER_INLINE cmill_status read_distance(text_table *table, size_t pick, double *value,
                                        cmill_error *error) {
    const text_span cell = picked_cell(table, pick);
    const moment origin = table->columns[pick].origin;
    if (table->columns[pick].kind == LARGE_INTEGERS) {
        int64_t integer, distance;
        if (read_integer(cell, &integer) &&
            !__builtin_sub_overflow(integer, origin.seconds, &distance)) {
            *value = (double)distance;
            return CMILL_OK;
        }
        TRY(read_unusual_number(table, pick, value, error));
        *value -= (double)origin.seconds;
        return CMILL_OK;
    }
    moment time;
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

/* Tells whether a line, taken alone, has a value in each column that is picked. */
static bool reads_as_a_row(const text_table *table, const char *line, text_span *scratch) {
    const row_format *format = &table->layout.shape.format;
    const column_picks *picks = &table->layout.picks;
    const char *end = find_line_end(line);
    while (*line == '"') line++;
    const text_window alone = {.at = line, .end = end, .is_last = true};
    text_row row = {.cells = scratch};
    /* An open quote stops the splitting, but the cells before it are still worth a look. */
    cmill_row_split_at(&alone, line, format->delimiter, format->comment, &row);
    for (size_t i = 0; i < picks->count; i++)
        if (!cmill_cell_is_value(&table->powers, cell_at(&row, picks->columns[i]))) return false;
    return true;
}

/* Checks a row that spans several lines. Two stray quotes would make one cell of all the rows
 * between them. The row's values have been read, so its cells serve as scratch. */
NEVER_INLINE cmill_status check_long_row(text_table *table, cmill_error *error) {
    const text_row *row = &table->row;
    size_t rows = 0;
    for (const char *line = row->start; line < table->text.window.at;
         line = find_line_end(line) + 1)
        if (reads_as_a_row(table, line, table->cells)) rows++;
    if (rows < 2) return CMILL_OK;
    return FAIL_DAMAGED(error,
                        "line %" PRIu64 ": a quote makes one cell of rows of data, down to line "
                        "%" PRIu64 "; remove it or double it",
                        row->line, row->line + row->lines - 1);
}

/* Checks that a comment could not be data. If the first column holds labels, #3 may be one of them.
 * In a single column, ##### may be a number that was too wide for a spreadsheet to show. */
NEVER_INLINE cmill_status check_comment(text_table *table, cmill_error *error) {
    if (table->request.comment) return CMILL_OK;
    const table_shape *shape = &table->layout.shape;
    const text_row *row = &table->row;
    bool may_be_data;
    if (shape->is_numeric[0]) {
        const size_t hashes = strspn(row->start, "#");
        may_be_data = shape->width == 1 && table->rows > 0 && hashes >= 3 &&
                      hashes == rest_of_line(row->start).size;
    } else {
        may_be_data = reads_as_a_row(table, row->start, table->cells);
    }
    if (!may_be_data) return CMILL_OK;
    const int mark_size = row->comment[-1] == '/' ? 2 : 1;
    return FAIL_INPUT(error,
                      "line %" PRIu64 " could be a comment or a row; give --comment '%.*s' or "
                      "--comment none",
                      row->line, mark_size, row->comment - mark_size);
}

/* Refuses a row with a word such as Total. If the first row has such a word, it is an ordinary
 * label in this table, and no more rows are checked. */
static cmill_status check_for_summary(text_table *table, cmill_error *error) {
    const text_row *row = &table->row;
    for (size_t i = 0; i < row->filled; i++) {
        if (is_digit(*row->cells[i].text) || !cmill_word_is_summary(row->cells[i])) continue;
        table->checks_for_summary = false;
        if (table->rows == 0) break;
        return FAIL_ROW(error, table->rows,
                        "line %" PRIu64 ": '%s' marks a summary, not a sample; give --last-line "
                        "%" PRIu64 " to end above it, or any later line to count it",
                        row->line, cmill_text_shown(row->cells[i]).text, row->line - 1);
    }
    return CMILL_OK;
}

/* Passes a warning on with the file's name before it, unless its message is empty. */
static void warn(const text_table *table, cmill_error *warning) {
    if (!warning->message[0] || !table->request.warn) return;
    cmill_fail_in(warning, CMILL_ERROR_INPUT, table->text.bytes->file.path);
    table->request.warn(warning->message, table->request.warn_user);
}

/* Warns, once, of a row that begins with a word where the others have a number. A setting such as
 * "Rate,1000" would pass for data if only its second column is picked. */
NEVER_INLINE void check_first_cell(text_table *table) {
    const text_row *row = &table->row;
    if (cmill_cell_is_value(&table->powers, row->cells[0])) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       "line %" PRIu64 " is taken as data, though it begins with '%s' and not a "
                       "number; if it is none, " CHOOSE_ROWS,
                       row->line, cmill_text_shown(row->cells[0]).text);
    warn(table, &warning);
    table->checks_first_cell = false;
}

/* Checks a row that has an unusual number of cells. If it fits the table only when it is split at
 * wide spaces, it is replaced by the row that this gives. */
NEVER_INLINE cmill_status fit_row(text_table *table, cmill_error *error) {
    const table_shape *shape = &table->layout.shape;
    text_row *row = &table->row;
    if (cmill_shape_fits(shape, &table->powers, row)) return CMILL_OK;
    text_row wide = {.cells = table->cells};
    if (cmill_shape_split_wide(shape, &table->text.window, row, &wide)) {
        *row = wide;
        return CMILL_OK;
    }
    const size_t count = row->filled > shape->width ? row->filled : row->count;
    return FAIL_ROW(error, table->rows,
                    "line %" PRIu64
                    " has %zu cell%s where the table has %zu; mend it, or " CHOOSE_ROWS,
                    row->line, count, count == 1 ? "" : "s", shape->width);
}

/* ---- Rows ---- */

/* Checks the current row, and reads its picked cells into `values`. */
static cmill_status read_row(text_table *table, double *values, cmill_error *error) {
    const table_layout *layout = &table->layout;
    const text_row *row = &table->row;
    if (UNLIKELY(row->filled != layout->shape.width || row->count != layout->shape.usual_count))
        TRY(fit_row(table, error));
    if (table->checks_for_summary) TRY(check_for_summary(table, error));
    for (size_t i = 0; i < layout->picks.count; i++) {
        const text_span cell = picked_cell(table, i);
        if (UNLIKELY(table->rows == 0) && is_x(table, i)) classify_column(&table->columns[i], cell);
        if (table->columns[i].kind != NUMBERS)
            TRY(read_distance(table, i, &values[i], error));
        else if (cmill_number_read(&table->powers, cell, layout->decimal.mark, &values[i]) !=
                 A_NUMBER)
            TRY(read_unusual_number(table, i, &values[i], error));
    }
    if (table->checks_first_cell && !is_digit(*row->cells[0].text)) check_first_cell(table);
    table->rows++;
    return UNLIKELY(row->lines > 1) ? check_long_row(table, error) : CMILL_OK;
}

/* Makes the next row of data the current row. *found is false at the end of the data. */
static cmill_status next_row(text_table *table, bool *found, cmill_error *error) {
    text_window *window = &table->text.window;
    text_row *row = &table->row;
    const uint64_t last_line = table->request.last_line;
    *found = false;
    while (!*found && (!last_line || table->next_line <= last_line)) {
        const row_outcome outcome =
            cmill_row_next(&table->layout.shape.format, window, &table->next_line, row);
        const char *end = is_whole_row(outcome) ? window->at : window->end;
        if (outcome == ROW_HAS_OPEN_QUOTE || outcome == ROW_TOO_WIDE ||
            end - row->start > MAX_LINE_SIZE + 2)
            return cmill_row_fail(outcome, row, error);
        if (outcome == ROW_SPLIT)
            *found = row->filled > 0 && row->line >= table->first_line;
        else if (outcome == ROW_IS_COMMENT)
            TRY(check_comment(table, error));
        else if (window->is_last)
            break;
        else
            TRY(cmill_text_extend(&table->text, error));
    }
    return CMILL_OK;
}

cmill_status cmill_table_read(text_table *table, double *values, size_t max_rows, size_t *got,
                              cmill_error *error) {
    for (*got = 0; *got < max_rows; ++*got, values += table->layout.picks.count) {
        bool found;
        TRY(cmill_stream_blame(table->text.bytes, next_row(table, &found, error), error));
        if (!found) break;
        table->lines[table->rows % ROWS_REMEMBERED] = table->row.line;
        TRY(cmill_stream_blame(table->text.bytes, read_row(table, values, error), error));
    }
    return CMILL_OK;
}

/* ---- Opening ---- */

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

/* Deals with a first line that the user gave. If too little of the preview lies below it to show
 * the layout, the layout is found from the rows above it, and those rows are then left out. */
static cmill_status place_first_line(text_table *table, cmill_error *error) {
    const text_window *preview = &table->text.window;
    table->first_line = table->request.first_line;
    const ptrdiff_t left = preview->end - cmill_start_of_line(preview, table->first_line);
    if (table->first_line > 1 && preview->is_last && left == 0)
        return FAIL_INPUT(error,
                          PATH_FORMAT " has no line %" PRIu64 "; give a smaller --first-line",
                          table->text.bytes->file.path, table->first_line);
    if (!preview->is_last && left < MAX_LINE_SIZE / 16) table->request.first_line = 0;
    return CMILL_OK;
}

static bool picks_first_column(const column_picks *picks) {
    for (size_t i = 0; i < picks->count; i++)
        if (picks->columns[i] == 0) return true;
    return false;
}

cmill_status cmill_table_open(text_table **opened, byte_stream *bytes, const table_request *request,
                              cmill_error *error) {
    text_table *table = calloc(1, sizeof *table);
    *opened = table;
    if (!table) return FAIL_MEMORY(error, "a table of text");
    table->request = *request;
    table->row.cells = table->cells;
    cmill_powers_of_ten_fill(&table->powers);
    TRY(convert_request(table, error));
    cmill_status status = cmill_text_open_as_utf8(&table->text, bytes, request->encoding, error);
    TRY(cmill_stream_blame(bytes, status, error));
    TRY(place_first_line(table, error));

    table_layout *layout = &table->layout;
    status = cmill_layout_find(&table->request, &table->powers, table->text.window, table->cells,
                               layout, error);
    TRY(cmill_stream_blame(bytes, status, error));
    warn(table, &layout->start.title_warning);
    warn(table, &layout->start.units_warning);
    warn(table, &layout->comma_warning);
    warn(table, &layout->decimal.warning);

    table->text.window.at = layout->start.at;
    table->next_line = layout->start.line;
    /* A word in a picked column is an error anyway, so these checks matter only if there are other
     * columns. They are not made on rows that the user has chosen. */
    table->checks_for_summary = !request->last_line && layout->shape.width > layout->picks.count;
    table->checks_first_cell = layout->shape.is_numeric[0] && !request->first_line &&
                               !request->last_line && !picks_first_column(&layout->picks);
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
    return table->layout.picks.count;
}
