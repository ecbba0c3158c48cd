/* Turns what a header scan found into the first line of the data, with warnings of what it assumed.
 */
#include "table/data_start.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/words.h"

#include <inttypes.h>
#include <string.h>

/* What the steps of the decision are given. None of them changes it. */
typedef struct {
    const table_preview *preview;
    const table_shape *shape;
    const column_picks *picks;
    const header_scan *scan;
    text_span *scratch;
} start_inputs;

static void begin_at(row_place place, data_start *start) {
    start->at = place.start;
    start->line = place.line;
}

/* ---- With a header ---- */

/* Tells whether a row has no value, and has a unit, a dash or nothing in each column that is
 * picked. At least one must be a unit. */
static bool holds_units(const start_inputs *inputs, const text_row *row) {
    bool has_a_unit = false;
    for (size_t i = 0; i < inputs->picks->count; i++) {
        const text_span cell = cell_at(row, inputs->picks->columns[i]);
        if (cmill_word_is_unit(cell))
            has_a_unit = true;
        else if (cell.size > 1 || (cell.size == 1 && *cell.text != '-'))
            return false;
    }
    return has_a_unit &&
           cmill_shape_count_cells(inputs->shape, inputs->preview->powers, row).values == 0;
}

/* Begins the data on the row below the header, or on the one after if that row holds units. */
static void begin_below(const start_inputs *inputs, row_place header, data_start *start) {
    start->at = header.next;
    start->line = header.next_line;

    text_window window = inputs->preview->text;
    window.at = header.next;
    uint64_t next_line = header.next_line;
    text_row row = {.cells = inputs->scratch};
    const row_outcome outcome = cmill_row_next(&inputs->shape->format, &window, &next_line, &row);
    if (outcome != ROW_SPLIT || !holds_units(inputs, &row)) return;
    cmill_error_format(&start->units_warning,
                       "line %" PRIu64 " is taken as units or an underline, not as data", row.line);
    start->at = window.at;
    start->line = next_line;
}

static bool line_has_any(row_place place, const char *characters) {
    const text_span text = cmill_text_trim(rest_of_line(place.start));
    for (size_t i = 0; i < text.size; i++)
        if (strchr(characters, text.text[i])) return true;
    return false;
}

/* Begins the data below a header that is known only by its looks. If two headings stand together,
 * the lower one may be units, or the header below a title, or a bad row of data. */
static cmill_status begin_below_heading(const start_inputs *inputs, data_start *start,
                                        cmill_error *error) {
    const row_place upper = inputs->scan->heading_above, lower = inputs->scan->heading;
    if (upper.start) {
        begin_below(inputs, upper, start);
        const bool lower_holds_units = start->line > lower.line;
        if (lower_holds_units) return CMILL_OK;
        /* In a single column any line looks like a heading, so more is asked: a title has several
         * words, and a header has no digit. */
        if (inputs->shape->width == 1 &&
            (!line_has_any(upper, " ") || line_has_any(lower, "0123456789")))
            return FAIL_INPUT(error,
                              "line %" PRIu64 " is not a number; if it is the header, name its "
                              "column with --y, or give --first-line %" PRIu64,
                              lower.line, lower.next_line);
        cmill_error_format(&start->title_warning,
                           "line %" PRIu64 " is taken as a title and line %" PRIu64
                           " as the header; naming a column, or --first-line, makes that sure",
                           upper.line, lower.line);
    }
    begin_below(inputs, lower, start);
    return CMILL_OK;
}

/* ---- Without a header ---- */

static bool split(const start_inputs *inputs, const char *at, text_row *row) {
    return cmill_preview_split(inputs->preview, at, inputs->shape->format.delimiter, row);
}

/* Tells whether the first row could be the header that pandas writes for nameless columns. That is
 * 0, 1 and so on, and every float below it has a point. */
static bool may_number_the_columns(const start_inputs *inputs, row_place first) {
    text_row row = {.cells = inputs->scratch};
    if (!split(inputs, first.start, &row) || row.count == 1 || row.count > 10) return false;
    for (size_t i = 0; i < row.count; i++)
        if (row.cells[i].size != 1 || *row.cells[i].text != (char)('0' + i)) return false;
    if (!split(inputs, first.next, &row) || row.filled == 0) return false;
    for (size_t i = 0; i < row.count; i++)
        if (!memchr(row.cells[i].text, '.', row.cells[i].size)) return false;
    return true;
}

/* Tells whether a doubtful first row would be read as data without complaint, although it looks
 * like a header, as "t,400,500" does. */
static bool may_be_header_or_data(const start_inputs *inputs, row_place first) {
    const powers_of_ten *powers = inputs->preview->powers;
    text_row row = {.cells = inputs->scratch};
    if (!split(inputs, first.start, &row)) return false;
    /* If a cell that is picked is not a value, reading the row will say what is wrong with it. */
    for (size_t i = 0; i < inputs->picks->count; i++)
        if (!cmill_cell_is_value(powers, cell_at(&row, inputs->picks->columns[i]))) return false;
    const cell_counts counts = cmill_shape_count_cells(inputs->shape, powers, &row);
    return !counts.opens_with_value || counts.words > 0;
}

/* Begins the data of a table that has no header, or has it in a comment. */
static cmill_status begin_without_header(const start_inputs *inputs, data_start *start,
                                         cmill_error *error) {
    const row_place doubtful = inputs->scan->doubtful, body = inputs->scan->body;
    if (doubtful.start) {
        begin_at(doubtful, start);
        if (!may_be_header_or_data(inputs, doubtful)) return CMILL_OK;
        return FAIL_INPUT(error,
                          "line %" PRIu64 " could be a header or data; give --first-line %" PRIu64
                          " if it is a header, or --first-line %" PRIu64,
                          doubtful.line, doubtful.next_line, doubtful.line);
    }
    begin_at(body, start);
    if (may_number_the_columns(inputs, body))
        cmill_error_format(
            &start->title_warning,
            "line %" PRIu64
            " is taken as data, though it may number the columns; --first-line settles that",
            body.line);
    return CMILL_OK;
}

cmill_status cmill_data_start_find(const table_preview *preview, const table_shape *shape,
                                   const column_picks *picks, const header_scan *scan,
                                   text_span *scratch, data_start *start, cmill_error *error) {
    const start_inputs inputs = {
        .preview = preview, .shape = shape, .picks = picks, .scan = scan, .scratch = scratch};
    *start = (data_start){0};
    if (preview->request->first_line) {
        begin_at(scan->body, start);
        return CMILL_OK;
    }
    if (scan->named.start)
        begin_below(&inputs, scan->named, start);
    else if (scan->heading.start)
        TRY(begin_below_heading(&inputs, start, error));
    else
        TRY(begin_without_header(&inputs, start, error));
    if (scan->figures_line && scan->figures_line < start->line)
        cmill_error_format(&start->title_warning,
                           "line %" PRIu64 " has numbers, but the data are taken to begin at line "
                           "%" PRIu64 "; --first-line and --last-line choose the rows",
                           scan->figures_line, start->line);
    return CMILL_OK;
}
