/* Reads a table's run of samples, and refuses any row in it that contradicts the layout. */
#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/table_state.h"
#include "table/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- Rows that are not what they seem ---- */

/* Tells whether a line, taken alone, has a value in each column that is picked. It overwrites
 * the current row's cells. */
static bool reads_as_a_row(text_table *table, const char *line) {
    const row_format *format = &table->layout.shape.format;
    const char *end = find_line_end(line);
    while (*line == '"') line++;
    const text_window alone = {.at = line, .end = end, .is_last = true};
    text_row row = {.cells = table->cells};
    /* An open quote stops the splitting, but the cells before it are still worth a look. */
    cmill_row_split_at(&alone, line, format->delimiter, format->comment, &row);
    return cmill_picks_have_values(&table->layout.picks, &row);
}

/* Checks a row that spans several lines. Two stray quotes would make one cell of all the rows
 * between them. */
NEVER_INLINE cmill_status check_long_row(text_table *table, cmill_error *error) {
    const text_row *row = &table->row;
    size_t rows = 0;
    for (const char *line = row->start; line < table->text.window.at;
         line = find_line_end(line) + 1)
        if (reads_as_a_row(table, line)) rows++;
    if (rows < 2) return CMILL_OK;
    return FAIL_DAMAGED(error,
                        "line %" PRIu64 ": a quote makes one cell of rows of data, down to line "
                        "%" PRIu64 "; remove it or double it",
                        row->line, row->line + row->lines - 1);
}

/* Checks that a comment could not be data. If the first column holds labels, #3 may be one of them.
 * In a single column, ##### may be a number that was too wide for a spreadsheet to show. */
NEVER_INLINE cmill_status check_comment(text_table *table, cmill_error *error) {
    if (table->request.comment || table->has_ended) return CMILL_OK;
    const table_shape *shape = &table->layout.shape;
    const text_row *row = &table->row;
    bool may_be_data;
    if (shape->is_numeric[0]) {
        const size_t hashes = strspn(row->start, "#");
        may_be_data = shape->width == 1 && table->run.rows > 0 && hashes >= 3 &&
                      hashes == rest_of_line(row->start).size;
    } else {
        may_be_data = reads_as_a_row(table, row->start);
    }
    if (!may_be_data) return CMILL_OK;
    const int mark_size = row->comment[-1] == '/' ? 2 : 1;
    return FAIL_INPUT(error,
                      "line %" PRIu64 " could be a comment or a row; give --comment '%.*s' or "
                      "--comment none",
                      row->line, mark_size, row->comment - mark_size);
}

/* Returns the row's cell with a word such as Total, or NULL. */
static const text_span *find_summary(const text_row *row) {
    for (size_t i = 0; i < row->filled; i++)
        if (!is_digit(*row->cells[i].text) && cmill_word_is_summary(row->cells[i]))
            return &row->cells[i];
    return NULL;
}

/* Tells whether a row begins with a word where the others have a number. A setting such as
 * "Rate,1000" would pass for data if only its second column is picked. */
static bool opens_with_a_word(const text_table *table, const text_row *row) {
    return table->checks_first_cell && !is_digit(*row->cells[0].text) &&
           !cmill_cell_is_value(row->cells[0]);
}

/* Fails unless the current row's cells lie in the table's columns. */
static cmill_status fit_row(text_table *table, cmill_error *error) {
    const table_shape *shape = &table->layout.shape;
    text_row *row = &table->row;
    if (cmill_shape_fit_row(shape, &table->text.window, row)) return CMILL_OK;
    const size_t count = row->filled > shape->width ? row->filled : row->count;
    return FAIL_ROW(error, table->run.rows,
                    "line %" PRIu64
                    " has %zu cell%s where the table has %zu; mend it, or " CHOOSE_ROWS,
                    row->line, count, count == 1 ? "" : "s", shape->width);
}

/* ---- The window ---- */

/* Prepares for the window to drop the text that has been read. */
static void leave_window(text_table *table) {
    cmill_read_ahead_wait(table->ahead);
    table->is_read_ahead = false;
    if (table->text.window.at > table->text.buffer) table->last_byte = table->text.window.at[-1];
}

static cmill_status extend_window(text_table *table, cmill_error *error) {
    const pipe_waiter waiter = table->text.bytes->waiter;
    if (table->has_ended && waiter.poll) TRY(waiter.poll(waiter.state));
    leave_window(table);
    return cmill_text_extend(&table->text, error);
}

ALWAYS_INLINE cmill_status next_row(text_table *table, bool *found, cmill_error *error) {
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
            *found = row->line >= table->first_line;
        else if (outcome == ROW_IS_COMMENT)
            TRY(check_comment(table, error));
        else if (window->is_last)
            break;
        else
            TRY(extend_window(table, error));
    }
    return CMILL_OK;
}

cmill_status cmill_table_next_row(text_table *table, bool *found, cmill_error *error) {
    return next_row(table, found, error);
}

/* ---- Unusual rows ---- */

/* Notes an empty row. Where nothing but their order places the samples, it may stand for missing
 * ones. The extra line of a file whose lines end in CR CR LF is not a row. */
static void note_empty_row(text_table *table) {
    const text_row *row = &table->row;
    const bool follows_cr =
        (row->start > table->text.buffer ? row->start[-1] : table->last_byte) == '\r';
    if (table->run.rows == 0 || (follows_cr && row->start[0] == '\r' && row->start[1] == '\n'))
        return;
    if (!table->empty_line) table->empty_line = row->line;
    const table_shape *shape = &table->layout.shape;
    if (table->request.allows_missing && table->request.x_count == 0 &&
        (shape->width == 1 || row->count == shape->usual_count))
        table->missing_rows++;
}

/* Deals with the empty rows above a sample that has just been read into `values`. If one stands for
 * missing samples, those take its place, and it will be read again. */
static void settle_empty_rows(text_table *table, double *values) {
    if (!table->has_warned_of_empty_row) {
        cmill_error warning;
        cmill_error_format(&warning, "line %" PRIu64 " is an empty row between samples, and is %s",
                           table->empty_line,
                           table->missing_rows ? "taken as a missing sample"
                                               : "passed over; it may stand for a missing sample, "
                                                 "or divide two sets of data");
        cmill_table_warn(table, &warning);
        table->has_warned_of_empty_row = true;
    }
    if (table->missing_rows == 0) {
        table->empty_line = 0;
        return;
    }
    table->missing_rows--;
    for (size_t i = 0; i < table->values.width; i++) values[i] = NAN;
    rewind_row(table);
}

/* Judges the current row and the next that is not empty, and leaves the current row as it was. */
static cmill_status look_ahead(text_table *table, row_kind kinds[2], cmill_error *error) {
    const table_shape *shape = &table->layout.shape;
    const ptrdiff_t size = (ptrdiff_t)min_u64(
        (size_t)(table->text.window.at - table->row.start) + 64 * KIB, MAX_LINE_SIZE);
    rewind_row(table);
    const text_window *text = &table->text.window;
    while (!text->is_last && text->end - text->at < size) TRY(extend_window(table, error));
    row_walk walk = {.format = &shape->format, .text = *text, .row.cells = table->cells};
    kinds[0] = kinds[1] = ROW_OF_TEXT;
    for (size_t i = 0; i < 2 && cmill_walk_rows(&walk); i++)
        kinds[i] = cmill_row_judge(shape, text, &walk.row).kind;
    cmill_row_next(&shape->format, &table->text.window, &table->next_line, &table->row);
    return CMILL_OK;
}

/* Deals with a row that can be read, but has a word such as Total or begins with a word. It ends
 * the data unless samples follow it. */
static cmill_status weigh_words(text_table *table, bool *ends_data, cmill_error *error) {
    const text_row *row = &table->row;
    /* If the first row has such a word, it is an ordinary label in this table. */
    if (table->run.rows == 0 && find_summary(row)) table->checks_for_summary = false;
    const bool is_summary = table->checks_for_summary && find_summary(row);
    if (!is_summary && !opens_with_a_word(table, row)) return CMILL_OK;
    if (table->run.rows > 0) {
        row_kind kinds[2];
        TRY(look_ahead(table, kinds, error));
        *ends_data = is_summary || (kinds[0] == ROW_OF_TEXT && kinds[1] != ROW_OF_SAMPLES);
    }
    if (*ends_data || table->has_warned_of_first_cell || table->first_line) return CMILL_OK;
    cmill_error warning;
    cmill_error_format(&warning,
                       "line %" PRIu64 " is taken as data, though it begins with '%s' and not a "
                       "number; if it is none, " CHOOSE_ROWS,
                       row->line, cmill_text_shown(row->cells[0]).text);
    cmill_table_warn(table, &warning);
    table->has_warned_of_first_cell = true;
    return CMILL_OK;
}

/* Reads a row that is not plain into `values`. If it is a row of text, it sets *ends_data. */
NEVER_INLINE cmill_status read_unusual_row(text_table *table, double *values, bool *ends_data,
                                           cmill_error *error) {
    cmill_read_ahead_wait(table->ahead); /* This row may be the first to show the decimal mark. */
    cmill_status status = fit_row(table, error);
    if (status == CMILL_OK)
        status = cmill_values_read(&table->values, &table->row, table->run.rows, values, error);
    if (status == CMILL_OK) {
        TRY(weigh_words(table, ends_data, error));
        return table->row.lines > 1 && !*ends_data ? check_long_row(table, error) : CMILL_OK;
    }
    if (table->run.rows == 0 || table->request.last_line) return status;
    row_kind kinds[2];
    TRY(look_ahead(table, kinds, error));
    *ends_data = kinds[0] == ROW_OF_TEXT;
    return *ends_data ? CMILL_OK : status;
}

/* ---- Plain rows ---- */

/* Reads a row that needs no judgement, or returns false. It changes nothing in the table. */
ALWAYS_INLINE bool read_plain_row(const text_table *table, const text_row *row, double *values) {
    const table_shape *shape = &table->layout.shape;
    if (UNLIKELY(row->filled != shape->width || row->count != shape->usual_count) &&
        (row->filled == 0 || !cmill_shape_fits(shape, row)))
        return false;
    if (row->lines > 1 || (table->checks_for_summary && find_summary(row)) ||
        opens_with_a_word(table, row))
        return false;
    return cmill_values_read_plain(&table->values, row, values);
}

static bool read_plain_row_ahead(const void *table, const text_row *row, double *values) {
    return read_plain_row(table, row, values);
}

/* Looks for rows that other threads have parsed and that come next. If they have not seen this
 * window, or it has no whole line left, it first starts them on a new round. */
NEVER_INLINE cmill_status find_parsed_rows(text_table *table, cmill_error *error) {
    text_window *window = &table->text.window;
    if (!table->is_read_ahead || find_line_end(window->at) == window->end) {
        if (window->is_last && window->end - window->at < TEXT_STEP) return CMILL_OK;
        if (!table->ahead)
            table->ahead =
                cmill_read_ahead_create((read_ahead_job){.format = &table->layout.shape.format,
                                                         .read = read_plain_row_ahead,
                                                         .state = table,
                                                         .width = table->values.width,
                                                         .pool = table->request.pool,
                                                         .threads = table->request.threads});
        if (!table->ahead) return FAIL_MEMORY(error, "reading text on several threads");
        leave_window(table);
        TRY(cmill_read_ahead_start(table->ahead, &table->text, error));
        table->is_read_ahead = true;
    }
    table->parsed = cmill_read_ahead_take(table->ahead, window->at);
    if (table->parsed.rows > 0) window->at = table->parsed.end;
    return CMILL_OK;
}

/* Counts one or more rows that have been read into `values`. They begin at `line`, and each has
 * one. */
ALWAYS_INLINE cmill_status count_rows(text_table *table, const double *values, size_t rows,
                                      uint64_t line, cmill_error *error) {
    const value_reader *reader = &table->values;
    const column_state *x = &reader->columns[reader->width - 1];
    const bool has_times_of_day = x->kind == TIMES && !(x->origin.kind & TIME_HAS_DATE);
    const uint64_t first = table->run.rows;
    for (size_t i = 0; i < rows; i++) table->lines[(first + i) % ROWS_REMEMBERED] = line + i;
    if (first == 0) table->run.first = line;
    table->run.last = line + rows - 1;
    table->run.rows += rows;
    for (size_t i = 0; UNLIKELY(has_times_of_day) && i < rows; i++)
        if (cmill_times_pass_midnight(&reader->times, &table->midnight,
                                      values[(i + 1) * reader->width - 1]))
            return FAIL_ROW(error, first + i,
                            "line %" PRIu64
                            ": the times of day seem to pass midnight; name the column of "
                            "dates with --date, or " CHOOSE_ROWS,
                            line + i);
    return CMILL_OK;
}

/* Gives up to `max_rows` of the rows that other threads have parsed, and adds them to *got. */
static cmill_status take_parsed_rows(text_table *table, double *values, size_t max_rows,
                                     size_t *got, cmill_error *error) {
    parsed_rows *parsed = &table->parsed;
    const uint64_t line = table->next_line, last_line = table->request.last_line;
    if (last_line) parsed->rows = min_u64(parsed->rows, last_line + 1 - line);
    const size_t rows = min_u64(max_rows, parsed->rows), count = rows * table->values.width;
    memcpy(values, parsed->values, count * sizeof *values);
    parsed->values += count;
    parsed->rows -= rows;
    table->next_line += rows;
    *got += rows;
    return count_rows(table, values, rows, line, error);
}

/* Reads one row of text. If it is a sample, it goes to `values` and is added to *got. */
ALWAYS_INLINE cmill_status read_one_row(text_table *table, double *values, size_t *got,
                                        cmill_error *error) {
    const text_row *row = &table->row;
    bool found;
    TRY(next_row(table, &found, error));
    if (!found) return cmill_table_read_end(table, error);
    if (UNLIKELY(row->filled == 0)) {
        note_empty_row(table);
        return CMILL_OK;
    }
    if (UNLIKELY(table->run.rows == 0 || !read_plain_row(table, row, values))) {
        bool ends_data = false;
        TRY(read_unusual_row(table, values, &ends_data, error));
        if (ends_data) rewind_row(table);
        if (ends_data) return cmill_table_read_end(table, error);
    }
    if (UNLIKELY(table->empty_line)) settle_empty_rows(table, values);
    ++*got;
    return count_rows(table, values, 1, row->line, error);
}

static cmill_status read_rows(text_table *table, double *values, size_t max_rows, size_t *got,
                              cmill_error *error) {
    while (*got < max_rows && !table->has_ended) {
        double *next = values + *got * table->values.width;
        if (table->request.threads > 1 && table->parsed.rows == 0 && table->run.rows > 0 &&
            !table->empty_line &&
            (!table->request.last_line || table->next_line <= table->request.last_line))
            TRY(find_parsed_rows(table, error));
        if (table->parsed.rows > 0)
            TRY(take_parsed_rows(table, next, max_rows - *got, got, error));
        else
            TRY(read_one_row(table, next, got, error));
    }
    return CMILL_OK;
}

cmill_status cmill_table_read(text_table *table, double *values, size_t max_rows, size_t *got,
                              cmill_error *error) {
    *got = 0;
    return cmill_stream_blame(table->text.bytes, read_rows(table, values, max_rows, got, error),
                              error);
}
