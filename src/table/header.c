/* Sorts each row at the top of a table into the kinds that a header_scan lists. */
#include "table/header.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/words.h"

#include <inttypes.h>
#include <string.h>

/* What the steps of a scan are given. None of them changes it. */
typedef struct {
    const table_preview *preview;
    const table_shape *shape;
    text_span *scratch; /* for splitting a row in another way; the row itself is not kept here */
} scan_inputs;

/* ---- Questions about a row ---- */

static bool is_value(const scan_inputs *inputs, text_span cell) {
    return cmill_cell_is_value(inputs->preview->powers, cell);
}

static cell_counts count_cells(const scan_inputs *inputs, const text_row *row) {
    return cmill_shape_count_cells(inputs->shape, inputs->preview->powers, row);
}

static bool asks_for_names(const scan_inputs *inputs) {
    return cmill_columns_are_named(inputs->preview->request, inputs->shape);
}

/* Counts the values in all of a row's cells, whichever columns they are in. */
static size_t count_values(const scan_inputs *inputs, const text_row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->filled; i++)
        if (is_value(inputs, row->cells[i])) count++;
    return count;
}

/* Tells whether a row can be read as a row of the table, and counts its cells when so read. */
static bool fits_as_data(const scan_inputs *inputs, const text_row *row, cell_counts *counts) {
    *counts = count_cells(inputs, row);
    if (cmill_shape_fits(inputs->shape, inputs->preview->powers, row)) return true;
    text_row wide = {.cells = inputs->scratch};
    if (!cmill_shape_split_wide(inputs->shape, &inputs->preview->text, row, &wide)) return false;
    *counts = count_cells(inputs, &wide);
    return true;
}

/* Tells whether a row can be read as a header. If so, it counts its cells when so read. */
static bool fits_as_header(const scan_inputs *inputs, row_place place, cell_counts *counts) {
    text_row names = {.cells = inputs->scratch};
    if (!cmill_columns_split_header(inputs->preview, inputs->shape, place, &names)) return false;
    *counts = count_cells(inputs, &names);
    return true;
}

/* Tells whether names were asked for and the row has them all. If so, `found` gets their columns.
 */
static bool has_the_names(const scan_inputs *inputs, row_place place, size_t found[MAX_PICKS]) {
    text_row names = {.cells = inputs->scratch};
    if (!asks_for_names(inputs)) return false;
    if (!cmill_columns_split_header(inputs->preview, inputs->shape, place, &names)) return false;
    return cmill_columns_find_names(inputs->preview->request, inputs->shape, &names, found);
}

/* Tells whether a row that fits the table is data, even if some of its cells are bad. A word where
 * the first number is due makes it a setting instead, such as "Rate,1000". */
static bool is_more_like_data(const scan_inputs *inputs, const text_row *row, cell_counts counts) {
    const text_span first = row->cells[0];
    const bool has_labels = !inputs->shape->is_numeric[0];
    if (first.size == 0) return has_labels && counts.values > 0;
    if (is_value(inputs, first) || cmill_word_is_failed_value(first)) return true;
    return has_labels && counts.values + counts.failures > 0 && counts.words == 0;
}

/* Tells whether a line is a setting such as "Operator: me". */
static bool is_a_setting(const char *line) {
    const char *stop = line + strcspn(line, ":,;|\t\r\n");
    return stop[0] == ':' && stop[1] == ' ';
}

/* Tells whether a line begins as a number does, such as with 3, -3 or "3. */
static bool opens_with_a_digit(const char *line) {
    return is_digit(line[strspn(line, " \t\"+-.")]);
}

/* Tells whether what seems a comment could be a row whose label begins with #, as in "#1,5". */
static bool comment_may_be_data(const scan_inputs *inputs, const char *line) {
    const table_shape *shape = inputs->shape;
    if (shape->is_numeric[0] || inputs->preview->request->comment) return false;
    text_row row = {.cells = inputs->scratch};
    if (!cmill_preview_split(inputs->preview, line, shape->format.delimiter, &row)) return false;
    return row.filled == shape->width && count_cells(inputs, &row).values == shape->numeric_count;
}

/* ---- Recording each kind of row ---- */

/* Records a row that has every name that was asked for, in the columns that `found` gives. An
 * earlier row that has them too must have them in the same columns. */
static cmill_status note_named_row(const scan_inputs *inputs, row_place place, const size_t *found,
                                   header_scan *scan, cmill_error *error) {
    const table_request *request = inputs->preview->request;
    size_t earlier[MAX_PICKS];
    if (scan->named.start && has_the_names(inputs, scan->named, earlier)) {
        for (size_t i = 0; i < request->column_count; i++)
            if (earlier[i] != found[i])
                return FAIL_INPUT(error,
                                  "line %" PRIu64 " and line %" PRIu64 " both have " QUOTED_FORMAT
                                  ", in different columns; give the column's number",
                                  scan->named.line, place.line, request->columns[i]);
    }
    scan->named = place;
    return CMILL_OK;
}

/* Records a row that neither has the names nor is clearly data. `fits` and `counts` are what
 * fits_as_data gave for it. */
static void note_other_row(const scan_inputs *inputs, const text_row *row, row_place place,
                           bool fits, cell_counts counts, header_scan *scan) {
    const table_shape *shape = inputs->shape;
    const bool has_several_cells = count_filled_cells(row) > 1;
    const bool may_be_data =
        is_value(inputs, row->cells[0]) ||
        (fits && (counts.values + counts.failures > 0 || !shape->is_numeric[0])) ||
        (has_several_cells && count_values(inputs, row) >= shape->numeric_count);
    cell_counts names;
    const bool is_heading = fits_as_header(inputs, place, &names) && !names.opens_with_value &&
                            names.words > names.values + names.failures &&
                            (has_several_cells || names.empties == 0) && !is_a_setting(place.start);
    scan->misfit = (row_place){0};
    if (is_heading) {
        scan->heading_above = scan->heading.next == place.start ? scan->heading : (row_place){0};
        scan->heading = place;
        scan->doubtful = (row_place){0};
    } else if (may_be_data) {
        if (!scan->doubtful.start) scan->doubtful = place;
    } else if (has_several_cells &&
               (is_by_character(shape->format.delimiter) || asks_for_names(inputs))) {
        /* Where spaces are the delimiter, any title has several cells, so it is taken for a faulty
         * header only if names are needed. */
        scan->misfit = place;
        scan->misfit_count = row->count;
    }
}

/* Records a row that is not empty. */
static cmill_status note_row(const scan_inputs *inputs, const text_row *row, row_place place,
                             header_scan *scan, cmill_error *error) {
    /* Every row that the scan sees lies above a first line that the user gave. */
    const bool may_be_data = !inputs->preview->request->first_line;
    cell_counts counts;
    const bool fits = fits_as_data(inputs, row, &counts);
    const bool has_every_value = fits && counts.words + counts.failures + counts.empties == 0;
    size_t found[MAX_PICKS];
    if ((!has_every_value || !may_be_data) && has_the_names(inputs, place, found))
        return note_named_row(inputs, place, found, scan, error);
    if (!scan->figures_line && (has_every_value || opens_with_a_digit(place.start)))
        scan->figures_line = place.line;
    if (scan->body.start) return CMILL_OK;
    if (may_be_data && (has_every_value || (fits && is_more_like_data(inputs, row, counts)) ||
                        place.start >= inputs->preview->last_rows[0]))
        scan->body = place;
    else
        note_other_row(inputs, row, place, fits, counts, scan);
    return CMILL_OK;
}

/* Records a comment above the data. `text` is what follows its mark. */
static void note_comment(const scan_inputs *inputs, row_place place, const char *text,
                         header_scan *scan) {
    if (!scan->figures_line && comment_may_be_data(inputs, place.start))
        scan->figures_line = place.line;
    row_place after_mark = place;
    while (*text == text[-1]) text++; /* the mark may be repeated, as in "## t y" */
    after_mark.start = text;

    cell_counts names;
    if (fits_as_header(inputs, after_mark, &names) && names.values == 0) scan->comment = after_mark;
    /* The mark may also be part of the first name, as in "%RH". */
    size_t found[MAX_PICKS];
    if (has_the_names(inputs, after_mark, found))
        scan->named_comment = after_mark;
    else if (has_the_names(inputs, place, found))
        scan->named_comment = place;
}

/* An empty row above the data shows that the row above it was a title, unless that row begins as
 * data would. */
static void note_empty_row(header_scan *scan) {
    scan->misfit = (row_place){0};
    if (scan->doubtful.start && !opens_with_a_digit(scan->doubtful.start))
        scan->doubtful = (row_place){0};
}

/* ---- The scan ---- */

/* Tells whether a row is a line such as "sep=;", by which Excel is told the delimiter. */
static bool declares_the_delimiter(const text_row *row) {
    return row->filled == 1 && strncmp(row->cells[0].text, "sep=", 4) == 0;
}

/* Tells whether the scan can stop before the row at `line`. Names that were asked for and not yet
 * found are looked for some way past the first row of numbers. */
static bool has_seen_enough(const scan_inputs *inputs, const header_scan *scan, uint64_t line) {
    enum { LINES_PAST_NUMBERS = 100 };
    if (!scan->body.start) return false;
    return !asks_for_names(inputs) || scan->named.start || scan->named_comment.start ||
           line > scan->body.line + LINES_PAST_NUMBERS;
}

cmill_status cmill_header_scan(const table_preview *preview, const table_shape *shape,
                               text_span *scratch, text_span *other_scratch, header_scan *scan,
                               cmill_error *error) {
    const scan_inputs inputs = {.preview = preview, .shape = shape, .scratch = other_scratch};
    const uint64_t first_line = preview->request->first_line;
    *scan = (header_scan){0};
    text_window window = preview->text;
    text_row row = {.cells = scratch};
    uint64_t next_line = 1;
    for (;;) {
        const row_outcome outcome = cmill_row_next(&shape->format, &window, &next_line, &row);
        const row_place place = {.start = row.start,
                                 .next = window.at,
                                 .line = row.line,
                                 .next_line = next_line,
                                 .is_comment = outcome == ROW_IS_COMMENT};
        if (scan->body.start && !is_whole_row(outcome)) return CMILL_OK;
        if (has_seen_enough(&inputs, scan, place.line)) return CMILL_OK;
        if (outcome == ROW_UNFINISHED || (first_line && place.line >= first_line)) {
            scan->body = place;
            return CMILL_OK;
        }
        if (!is_whole_row(outcome)) return cmill_row_fail(outcome, &row, error);
        if (place.is_comment) {
            if (!scan->body.start) note_comment(&inputs, place, row.comment, scan);
        } else if (row.filled == 0) {
            if (!scan->body.start) note_empty_row(scan);
        } else if (!declares_the_delimiter(&row)) {
            TRY(note_row(&inputs, &row, place, scan, error));
        }
    }
}

cmill_status cmill_header_choose(const table_request *request, const table_shape *shape,
                                 const header_scan *scan, row_place *header, cmill_error *error) {
    if (scan->named.start)
        *header = scan->named;
    else if (scan->named_comment.start)
        *header = scan->named_comment;
    else if (scan->heading.start)
        *header = scan->heading;
    else if (!scan->misfit.start || request->first_line)
        *header = scan->comment;
    else
        return FAIL_INPUT(
            error,
            "line %" PRIu64 " has %zu cells, but the header on line %" PRIu64
            " has %zu; mend it, or give --first-line %" PRIu64 " and choose columns by number",
            scan->body.line, shape->width, scan->misfit.line, scan->misfit_count, scan->body.line);
    return CMILL_OK;
}
