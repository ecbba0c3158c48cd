/* What stands above a table's data: titles, the header and a row of units.
 *
 * The danger is a bad first row of data that passes for one of those. So everything below the
 * header is data, and without a header so is any row that could be.
 */
#include "base/error.h"
#include "format/table_layout.h"
#include "format/table_words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *start, *next; /* `start` is NULL if there is no such row */
    uint64_t line, next_line;
    bool is_comment;
} row_place;

typedef struct {
    row_place named, named_comment; /* with every name that was asked for */
    row_place heading, above;       /* the last that looks like a header, and one just above it */
    row_place comment;              /* the last comment that does */
    row_place misfit;               /* a heading with too few cells, just above the data */
    row_place suspect;              /* the first below the heading that may be data */
    row_place body;                 /* the first that surely is */
    uint64_t figures_line;          /* the first that has only numbers */
} survey;

static text_span span_of(const char *text) {
    return (text_span){text, strlen(text)};
}

/* ---- Rows as headers ---- */

/* "Time (s)" is one name. */
static void join_brackets(text_row *row) {
    size_t kept = 0;
    for (size_t i = 0; i < row->count; i++) {
        const text_span cell = row->cells[i];
        if (kept > 0 && cell.size > 0 && (*cell.text == '(' || *cell.text == '['))
            row->cells[kept - 1].size = (size_t)(cell.text + cell.size - row->cells[kept - 1].text);
        else
            row->cells[kept++] = cell;
    }
    row->count = row->filled = kept;
}

/* The rows begin with a quoted cell, and not every cell is quoted. */
static bool has_quoted_row_names(const table_layout *layout) {
    const char *row = layout->voters[0], *close = row + 1 + strcspn(row + 1, "\"\n");
    return *row == '"' && *close == '"' && close[2] != '"';
}

static bool has_a_name_for_each(table_layout *layout, const char *start, int delimiter) {
    text_row *row = &layout->row;
    if (!cmill_shape_split(layout, layout->sample, start, delimiter)) return false;
    if (delimiter > NO_DELIMITER && row->count > layout->width) join_brackets(row);
    /* R's write.table gives no name to its first column, of quoted row names. */
    if (row->count + 1 == layout->width && row->count > 0 && *start == '"' &&
        has_quoted_row_names(layout)) {
        memmove(row->cells + 1, row->cells, row->count * sizeof *row->cells);
        row->cells[0].size = 0, row->filled++, row->count++;
    }
    if (layout->ends_in_words) return row->count >= layout->least_count;
    return delimiter > NO_DELIMITER ? row->count == layout->width
                                    : row->count >= layout->least_count && row->filled > 0;
}

/* Splits a row as a header, and tells whether it has the table's width. */
static bool split_header(table_layout *layout, row_place place) {
    const int delimiter = layout->format.delimiter;
    if (delimiter > NO_DELIMITER && has_a_name_for_each(layout, place.start, WIDE_SPACES) &&
        layout->row.count == layout->width)
        return true;
    if (has_a_name_for_each(layout, place.start, delimiter)) return true;
    /* numpy.savetxt writes whatever header it is given. */
    return place.is_comment &&
           ((has_a_name_for_each(layout, place.start, ',') && layout->row.count == layout->width) ||
            has_a_name_for_each(layout, place.start, SPACES));
}

/* How many of the cells in hand have the name, exactly or else in any letter case. */
static size_t find_name(const table_layout *layout, const char *name, size_t *column) {
    const text_span wanted = cmill_text_trim(span_of(name));
    size_t matches = 0;
    for (int any_case = 0; any_case < 2 && matches == 0 && wanted.size > 0; any_case++)
        for (size_t i = 0; i < layout->row.filled; i++)
            if (any_case
                    ? cmill_names_equal_in_any_case(layout->row.cells[i], wanted, layout->unicode)
                    : cmill_names_equal(layout->row.cells[i], wanted))
                *column = i, matches++;
    return matches;
}

static bool is_surely_a_name(const table_layout *layout, const char *choice) {
    const uint64_t number = cmill_column_number(choice);
    return number == 0 || (number > layout->width && *choice != '#');
}

static bool asks_by_name(const table_layout *layout) {
    for (size_t i = 0; i < layout->request->column_count; i++)
        if (is_surely_a_name(layout, layout->request->columns[i])) return true;
    return false;
}

/* Leaves their columns in `found`. */
static bool holds_the_names(table_layout *layout, row_place place, size_t found[MAX_PICKS]) {
    if (!asks_by_name(layout) || !split_header(layout, place)) return false;
    for (size_t i = 0; i < layout->request->column_count; i++) {
        const char *choice = layout->request->columns[i];
        found[i] = 0;
        if (is_surely_a_name(layout, choice) && !find_name(layout, choice, &found[i])) return false;
    }
    return true;
}

/* ---- The survey ---- */

/* What the row in hand has in the columns of numbers. */
typedef struct {
    size_t values, failures, words, empties;
    bool opens_with_value;
} tally;

static tally count_kinds(const table_layout *layout) {
    tally kinds = {0};
    for (size_t i = 0, seen = 0; i < layout->least_count; i++) {
        if (!layout->is_numeric[i]) continue;
        const text_span cell = cell_at(&layout->row, i);
        if (cell.size == 0)
            kinds.empties++;
        else if (cmill_shape_is_value(layout, cell))
            kinds.values++;
        else if (cmill_word_is_failed_value(cell))
            kinds.failures++;
        else
            kinds.words++;
        if (seen++ == 0) kinds.opens_with_value = kinds.values > 0;
    }
    return kinds;
}

static size_t count_filled(const text_row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->filled; i++) count += row->cells[i].size > 0;
    return count;
}

static cmill_status note_names(table_layout *layout, survey *seen, row_place place,
                               const size_t *found, cmill_error *error) {
    for (size_t i = 0; i < layout->request->column_count; i++) {
        if (seen->named.start && layout->picks[i] != found[i])
            return FAIL_INPUT(error,
                              "line %" PRIu64 " and line %" PRIu64 " both have " QUOTED_FORMAT
                              ", in different columns; give the column's number",
                              seen->named.line, place.line, layout->request->columns[i]);
        layout->picks[i] = found[i];
    }
    seen->named = place;
    return CMILL_OK;
}

static void note_other_row(table_layout *layout, survey *seen, row_place place, tally kinds,
                           bool fits) {
    const bool opens_with_value = cmill_shape_is_value(layout, layout->row.cells[0]);
    const bool has_width = split_header(layout, place);
    if (has_width) kinds = count_kinds(layout);
    const bool is_wordy = !kinds.opens_with_value && kinds.words > kinds.values + kinds.failures;
    const size_t names = count_filled(&layout->row);
    seen->misfit = (row_place){0};
    if (has_width && is_wordy && (names > 1 || kinds.empties == 0)) {
        seen->above = seen->heading.next == place.start ? seen->heading : (row_place){0};
        seen->heading = place;
        seen->suspect = (row_place){0};
    } else if (opens_with_value || (fits && kinds.values + kinds.failures > 0)) {
        if (!seen->suspect.start) seen->suspect = place;
    } else if (names > 1 && layout->format.delimiter < NO_DELIMITER) {
        seen->misfit = place;
    }
}

static void note_comment(table_layout *layout, survey *seen, row_place place) {
    size_t found[MAX_PICKS];
    const char *line = place.start, *text = layout->row.comment;
    while (*text == text[-1]) text++; /* as in "## t y" */
    /* The mark may also be part of the first name, as in "%RH". */
    for (int whole = 0; whole < 2; whole++) {
        place.start = whole ? line : text;
        if (!whole && split_header(layout, place) && count_kinds(layout).values == 0)
            seen->comment = place;
        if (!holds_the_names(layout, place, found)) continue;
        seen->named_comment = place;
        return;
    }
}

/* Looks at the row in hand, which is not empty. */
static cmill_status note_row(table_layout *layout, survey *seen, row_place place,
                             cmill_error *error) {
    size_t found[MAX_PICKS];
    const bool may_be_data = !layout->request->first_line;
    const bool fits = cmill_shape_fits(layout, &layout->sample);
    const tally kinds = count_kinds(layout);
    const bool is_whole = fits && kinds.words + kinds.failures + kinds.empties == 0;
    if ((!is_whole || !may_be_data) && holds_the_names(layout, place, found))
        return note_names(layout, seen, place, found, error);
    if (!seen->figures_line && (is_whole || cmill_shape_is_all_figures(place.start)))
        seen->figures_line = place.line;
    if (seen->body.start) return CMILL_OK;
    if (may_be_data && (is_whole || (fits && kinds.opens_with_value && kinds.values > 1) ||
                        place.start >= layout->voters[0])) {
        seen->body = place;
    } else {
        cmill_shape_split(layout, layout->sample, place.start, layout->format.delimiter);
        note_other_row(layout, seen, place, kinds, fits);
    }
    return CMILL_OK;
}

static cmill_status take_survey(table_layout *layout, survey *seen, cmill_error *error) {
    enum { LINES_PAST_NUMBERS = 100 }; /* in which a header that was asked for may yet come */
    text_window window = layout->sample;
    text_row *row = &layout->row;
    for (uint64_t next_line = 1;;) {
        const row_outcome outcome = cmill_row_next(&layout->format, &window, &next_line, row);
        const row_place place = {row->start, window.at, row->line, next_line, row->comment != NULL};
        const bool seeks_names = asks_by_name(layout) && !seen->named.start &&
                                 !seen->named_comment.start && outcome <= ROW_IS_COMMENT;
        if (seen->body.start && (!seeks_names || place.line > seen->body.line + LINES_PAST_NUMBERS))
            return CMILL_OK;
        if (outcome == ROW_UNFINISHED ||
            (layout->request->first_line && place.line >= layout->request->first_line)) {
            seen->body = place;
            return CMILL_OK;
        }
        if (outcome > ROW_IS_COMMENT) return cmill_row_fail(outcome, row, error);
        if (outcome == ROW_IS_COMMENT) {
            if (!seen->body.start) note_comment(layout, seen, place);
        } else if (row->filled == 0) {
            /* An empty row sets off a title, unless that begins as data would. */
            if (seen->body.start) continue;
            seen->misfit = (row_place){0};
            if (seen->suspect.start && !cmill_shape_is_all_figures(seen->suspect.start) &&
                !is_digit(*seen->suspect.start) && layout->is_numeric[0] && layout->width > 1)
                seen->suspect = (row_place){0};
        } else if (row->filled > 1 || strncmp(row->cells[0].text, "sep=", 4) != 0) {
            TRY(note_row(layout, seen, place, error));
        }
    }
}

/* ---- The columns ---- */

typedef struct {
    char text[400];
} column_list;

/* The header is in hand, if there is one. */
static column_list list_columns(const table_layout *layout) {
    column_list list = {0};
    if (!layout->has_header) {
        snprintf(list.text, sizeof list.text, "there is no header, so give a number from 1 to %zu",
                 layout->width);
        return list;
    }
    size_t used = (size_t)snprintf(list.text, sizeof list.text, "the columns are"), i = 0;
    for (; i < layout->width && used + sizeof(shown_text) + 32 < sizeof list.text; i++)
        used +=
            (size_t)snprintf(list.text + used, sizeof list.text - used, "%s %zu '%s'", i ? "," : "",
                             i + 1, cmill_text_shown(cell_at(&layout->row, i)).text);
    if (i < layout->width)
        snprintf(list.text + used, sizeof list.text - used, " and %zu more", layout->width - i);
    return list;
}

static cmill_status pick_column(table_layout *layout, const char *choice, size_t *column,
                                cmill_error *error) {
    const size_t matches = layout->has_header ? find_name(layout, choice, column) : 0;
    const uint64_t number = cmill_column_number(choice);
    const bool is_number = number > 0 && number <= layout->width;
    if (is_number && matches > 0 && (matches > 1 || *column + 1 != number))
        return FAIL_INPUT(error,
                          QUOTED_FORMAT " is both the number of a column and the name of column "
                                        "%zu; write '#%" PRIu64 "' or '#%zu'",
                          choice, *column + 1, number, *column + 1);
    if (matches > 1)
        return FAIL_INPUT(error, "%zu columns are named " QUOTED_FORMAT "; give a number: %s",
                          matches, choice, list_columns(layout).text);
    if (is_number) *column = number - 1;
    if (is_number || matches == 1) return CMILL_OK;
    layout->lacks_a_name = number == 0;
    return FAIL_INPUT(error, "there is no column " QUOTED_FORMAT "; %s", choice,
                      list_columns(layout).text);
}

static cmill_status pick_columns(table_layout *layout, row_place header, cmill_error *error) {
    const table_request *request = layout->request;
    if (layout->has_header) {
        split_header(layout, header);
        if (!header.is_comment && layout->format.delimiter < NO_DELIMITER)
            layout->width = max_u64(layout->width, layout->row.filled);
    }
    layout->pick_count = request->column_count ? request->column_count : layout->width;
    for (size_t i = 0; i < request->column_count; i++)
        TRY(pick_column(layout, request->columns[i], &layout->picks[i], error));
    if (request->column_count > request->x_count) return CMILL_OK;
    if (request->column_count == 0 && layout->width <= MAX_PICKS &&
        (layout->width == 1 || layout->width == request->whole_width)) {
        for (size_t i = 0; i < layout->width; i++) layout->picks[i] = i;
        return CMILL_OK;
    }
    if (request->x_count > request->column_count)
        return FAIL_INPUT(error, "it has %zu columns; give x in one column, or shaped like y",
                          layout->width);
    return FAIL_INPUT(error, "choose a column with --y; %s", list_columns(layout).text);
}

/* ---- Where the data begin ---- */

/* Whether the row in hand has a unit, or nothing, in each column that is needed, and no value. */
static bool holds_units(const table_layout *layout) {
    size_t units = 0;
    for (size_t i = 0; i < layout->pick_count; i++) {
        const text_span cell = cell_at(&layout->row, layout->picks[i]);
        const bool is_unit = cmill_word_is_unit(cell);
        if (!is_unit && cell.size > 0 && !(cell.size == 1 && *cell.text == '-')) return false;
        units += is_unit;
    }
    return units > 0 && count_kinds(layout).values == 0;
}

static void begin_below(table_layout *layout, row_place header) {
    text_window window = layout->sample;
    layout->data_start = window.at = header.next;
    uint64_t next_line = layout->data_line = header.next_line;
    if (cmill_row_next(&layout->format, &window, &next_line, &layout->row) != ROW_SPLIT ||
        !holds_units(layout))
        return;
    cmill_error_format(&layout->notes[NOTE_OF_UNITS],
                       "line %" PRIu64 " is taken as units, not as data", layout->data_line);
    layout->data_start = window.at, layout->data_line = next_line;
}

static bool is_one_word(const char *line) {
    const text_span text = cmill_text_trim((text_span){line, (size_t)(find_line_end(line) - line)});
    return !memchr(text.text, ' ', text.size);
}

/* Of two headings in a row, the lower may be units, the header, or a bad row of data. */
static cmill_status begin_below_heading(table_layout *layout, const survey *seen,
                                        cmill_error *error) {
    if (seen->above.start) {
        begin_below(layout, seen->above);
        if (layout->data_line > seen->heading.line) return CMILL_OK;
        if (layout->width == 1 && is_one_word(seen->above.start) &&
            is_one_word(seen->heading.start))
            return FAIL_INPUT(error,
                              "line %" PRIu64 " is not a number; if it is the header, name its "
                              "column with --y, or give --first-line %" PRIu64,
                              seen->heading.line, seen->heading.next_line);
        cmill_error_format(&layout->notes[NOTE_OF_TITLE],
                           "line %" PRIu64 " is taken as a title and line %" PRIu64
                           " as the header; naming a column, or --first-line, makes that sure",
                           seen->above.line, seen->heading.line);
    }
    begin_below(layout, seen->heading);
    return CMILL_OK;
}

static cmill_status begin_without_header(table_layout *layout, const survey *seen,
                                         cmill_error *error) {
    const row_place first = seen->suspect.start ? seen->suspect : seen->body;
    layout->data_start = first.start, layout->data_line = first.line;
    if (!seen->suspect.start ||
        !cmill_shape_split(layout, layout->sample, first.start, layout->format.delimiter))
        return CMILL_OK;
    const tally kinds = count_kinds(layout);
    for (size_t i = 0; i < layout->pick_count; i++)
        if (!cmill_shape_is_value(layout, cell_at(&layout->row, layout->picks[i])))
            return CMILL_OK; /* reading it will say what is wrong */
    if (kinds.opens_with_value && kinds.words == 0) return CMILL_OK;
    return FAIL_INPUT(error,
                      "line %" PRIu64 " could be a header or data; give --first-line %" PRIu64
                      " if it is a header, or --first-line %" PRIu64,
                      first.line, first.next_line, first.line);
}

cmill_status cmill_header_settle(table_layout *layout, cmill_error *error) {
    survey seen = {0};
    layout->has_header = layout->lacks_a_name = false;
    memset(layout->notes, 0, sizeof layout->notes);
    TRY(take_survey(layout, &seen, error));
    const bool is_told = layout->request->first_line > 0;
    const row_place header = seen.named.start           ? seen.named
                             : seen.named_comment.start ? seen.named_comment
                             : seen.heading.start       ? seen.heading
                                                        : seen.comment;
    if (!seen.named.start && !seen.heading.start && seen.misfit.start && !is_told) {
        layout->lacks_a_name = asks_by_name(layout);
        return FAIL_INPUT(error,
                          "line %" PRIu64 " has more cells than the header on line %" PRIu64
                          "; quote any number that holds a comma, or give --first-line %" PRIu64,
                          seen.body.line, seen.misfit.line, seen.body.line);
    }
    layout->has_header = header.start != NULL;
    TRY(pick_columns(layout, header, error));
    if (is_told)
        layout->data_start = seen.body.start, layout->data_line = seen.body.line;
    else if (seen.named.start)
        begin_below(layout, seen.named);
    else if (seen.heading.start)
        TRY(begin_below_heading(layout, &seen, error));
    else
        TRY(begin_without_header(layout, &seen, error));
    if (!is_told && seen.figures_line && seen.figures_line < layout->data_line)
        cmill_error_format(&layout->notes[NOTE_OF_TITLE],
                           "line %" PRIu64 " has numbers, but the data are taken to begin at line "
                           "%" PRIu64 "; --first-line and --last-line choose the rows",
                           seen.figures_line, layout->data_line);
    return CMILL_OK;
}
