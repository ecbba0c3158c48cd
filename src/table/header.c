/* What stands above a table's data: titles, the header and a row of units.
 *
 * The danger is a bad first row of data that passes for one of those. So everything below the
 * header is data, and without a header so is any row that could be.
 */
#include "base/error.h"
#include "table/layout.h"
#include "table/words.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    row_place named, named_comment; /* with every name that was asked for */
    row_place heading, above;       /* the last that looks like a header, and one just above it */
    row_place comment;              /* the last comment that does */
    row_place misfit;               /* a heading with too few cells, just above the data */
    row_place suspect;              /* the first below the heading that may be data or a title */
    size_t misfit_count;
    row_place body;        /* the first that is more like data */
    uint64_t figures_line; /* the first that has numbers as a row of data would */
} survey;

/* ---- The survey ---- */

/* What the row in hand has in the columns of numbers. */
typedef struct {
    size_t values, failures, words, empties;
    bool opens_with_value;
} tally;

static tally count_kinds(const table_layout *layout) {
    tally kinds = {0};
    for (size_t i = 0, seen = 0; i < min_u64(layout->min_count, layout->row.filled); i++) {
        if (!layout->is_numeric[i]) continue;
        const text_span cell = cell_at(&layout->row, i);
        if (cmill_shape_is_value(layout, cell))
            kinds.values++;
        else if (cmill_word_is_failed_value(cell))
            kinds.failures++;
        else
            kinds.words += cell.size > 0;
        if (seen++ == 0) kinds.opens_with_value = kinds.values > 0;
    }
    kinds.empties = layout->numeric_count - kinds.values - kinds.failures - kinds.words;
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

static bool opens_with_a_word(const table_layout *layout) {
    const text_span first = layout->row.cells[0];
    return first.size > 0 && !cmill_shape_is_value(layout, first) &&
           !cmill_word_is_failed_value(first);
}

static size_t count_values(const table_layout *layout) {
    size_t count = 0;
    for (size_t i = 0; i < layout->row.filled; i++)
        count += cmill_shape_is_value(layout, layout->row.cells[i]);
    return count;
}

/* Whether the row in hand, which fits the table, is data even if some of it is bad. A word where
 * the first number is due makes it a setting, such as "Rate,1000". */
static bool is_more_like_data(const table_layout *layout, tally kinds) {
    if (opens_with_a_word(layout))
        return !layout->is_numeric[0] && kinds.values + kinds.failures > 0 && kinds.words == 0;
    return layout->row.cells[0].size > 0 || (!layout->is_numeric[0] && kinds.values > 0);
}

/* Such as "Operator: me". */
static bool is_a_setting(const char *line) {
    const char *stop = line + strcspn(line, ":,;|\t\r\n");
    return stop[0] == ':' && stop[1] == ' ';
}

static void note_other_row(table_layout *layout, survey *seen, row_place place, tally kinds,
                           bool fits) {
    const size_t names = count_filled(&layout->row), count = layout->row.count;
    const bool may_be_data =
        cmill_shape_is_value(layout, layout->row.cells[0]) ||
        (fits && (kinds.values + kinds.failures > 0 || !layout->is_numeric[0])) ||
        (names > 1 && count_values(layout) >= layout->numeric_count);
    const bool has_width = cmill_columns_split_header(layout, place);
    if (has_width) kinds = count_kinds(layout);
    const bool is_wordy = !kinds.opens_with_value && kinds.words > kinds.values + kinds.failures;
    seen->misfit = (row_place){0};
    if (has_width && is_wordy && (names > 1 || kinds.empties == 0) && !is_a_setting(place.start)) {
        seen->above = seen->heading.next == place.start ? seen->heading : (row_place){0};
        seen->heading = place;
        seen->suspect = (row_place){0};
    } else if (may_be_data) {
        if (!seen->suspect.start) seen->suspect = place;
    } else if (names > 1 &&
               (layout->format.delimiter < NO_DELIMITER || cmill_columns_are_named(layout))) {
        seen->misfit = place, seen->misfit_count = count;
    }
}

/* Such as 3, -3 or "3. */
static bool opens_with_a_digit(const char *line) {
    return is_digit(line[strspn(line, " \t\"+-.")]);
}

static void note_comment(table_layout *layout, survey *seen, row_place place, const char *text) {
    size_t found[MAX_PICKS];
    const char *line = place.start;
    if (!seen->figures_line && !layout->is_numeric[0] && !layout->request->comment &&
        cmill_shape_split(layout, layout->sample, line, layout->format.delimiter) &&
        layout->row.filled == layout->width && count_kinds(layout).values == layout->numeric_count)
        seen->figures_line = place.line;
    while (*text == text[-1]) text++; /* as in "## t y" */
    /* The mark may also be part of the first name, as in "%RH". */
    for (int whole = 0; whole < 2; whole++) {
        place.start = whole ? line : text;
        if (!whole && cmill_columns_split_header(layout, place) && count_kinds(layout).values == 0)
            seen->comment = place;
        if (!cmill_columns_find_names(layout, place, found)) continue;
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
    if ((!is_whole || !may_be_data) && cmill_columns_find_names(layout, place, found))
        return note_names(layout, seen, place, found, error);
    if (!seen->figures_line && (is_whole || opens_with_a_digit(place.start)))
        seen->figures_line = place.line;
    if (seen->body.start) return CMILL_OK;
    cmill_shape_split(layout, layout->sample, place.start, layout->format.delimiter);
    if (may_be_data && (is_whole || (fits && is_more_like_data(layout, kinds)) ||
                        place.start >= layout->voters[0]))
        seen->body = place;
    else
        note_other_row(layout, seen, place, kinds, fits);
    return CMILL_OK;
}

static cmill_status take_survey(table_layout *layout, survey *seen, cmill_error *error) {
    enum { LINES_PAST_NUMBERS = 100 }; /* in which a header that was asked for may yet come */
    text_window window = layout->sample;
    text_row *row = &layout->row;
    for (uint64_t next_line = 1;;) {
        const row_outcome outcome = cmill_row_next(&layout->format, &window, &next_line, row);
        const row_place place = {row->start, window.at, row->line, next_line, row->comment != NULL};
        const bool seeks_names = cmill_columns_are_named(layout) && !seen->named.start &&
                                 !seen->named_comment.start && outcome <= ROW_IS_COMMENT;
        if (seen->body.start && (!seeks_names || place.line > seen->body.line + LINES_PAST_NUMBERS))
            return CMILL_OK;
        if (outcome == ROW_UNFINISHED ||
            (layout->request->first_line && place.line >= layout->request->first_line)) {
            seen->body = place;
            return CMILL_OK;
        }
        if (outcome > ROW_IS_COMMENT) return cmill_row_fail(outcome, row, error);
        if (row->comment) {
            if (!seen->body.start) note_comment(layout, seen, place, row->comment);
        } else if (row->filled == 0) {
            /* An empty row sets off a title, unless that begins as data would. */
            if (seen->body.start) continue;
            seen->misfit = (row_place){0};
            if (seen->suspect.start && !opens_with_a_digit(seen->suspect.start))
                seen->suspect = (row_place){0};
        } else if (row->filled > 1 || strncmp(row->cells[0].text, "sep=", 4) != 0) {
            TRY(note_row(layout, seen, place, error));
        }
    }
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
                       "line %" PRIu64 " is taken as units or an underline, not as data",
                       layout->data_line);
    layout->data_start = window.at, layout->data_line = next_line;
}

static bool line_has(row_place place, const char *characters) {
    const text_span text = cmill_text_trim(
        (text_span){place.start, (size_t)(find_line_end(place.start) - place.start)});
    for (size_t i = 0; i < text.size; i++)
        if (strchr(characters, text.text[i])) return true;
    return false;
}

/* Of two headings in a row, the lower may be units, the header, or a bad row of data. */
static cmill_status begin_below_heading(table_layout *layout, const survey *seen,
                                        cmill_error *error) {
    if (seen->above.start) {
        begin_below(layout, seen->above);
        if (layout->data_line > seen->heading.line) return CMILL_OK;
        if (layout->width == 1 &&
            (!line_has(seen->above, " ") || line_has(seen->heading, "0123456789")))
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

/* pandas calls nameless columns 0, 1 and so on, and gives every float a point. */
static void doubt_column_numbers(table_layout *layout, row_place first) {
    const text_row *row = &layout->row;
    for (size_t i = 0; i < row->count; i++)
        if (row->count < 2 || i > 9 || row->cells[i].size != 1 ||
            *row->cells[i].text != (char)('0' + i))
            return;
    if (!cmill_shape_split(layout, layout->sample, first.next, layout->format.delimiter) ||
        row->filled == 0)
        return;
    for (size_t i = 0; i < row->count; i++)
        if (!memchr(row->cells[i].text, '.', row->cells[i].size)) return;
    cmill_error_format(
        &layout->notes[NOTE_OF_TITLE],
        "line %" PRIu64
        " is taken as data, though it may number the columns; --first-line settles that",
        first.line);
}

static cmill_status begin_without_header(table_layout *layout, const survey *seen,
                                         cmill_error *error) {
    const row_place first = seen->suspect.start ? seen->suspect : seen->body;
    layout->data_start = first.start, layout->data_line = first.line;
    if (!first.start ||
        !cmill_shape_split(layout, layout->sample, first.start, layout->format.delimiter))
        return CMILL_OK;
    if (!seen->suspect.start) {
        doubt_column_numbers(layout, first);
        return CMILL_OK;
    }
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
    layout->header_line = 0, layout->lacks_a_name = false;
    memset(layout->notes, 0, sizeof layout->notes);
    TRY(take_survey(layout, &seen, error));
    const bool is_told = layout->request->first_line > 0;
    const row_place header = seen.named.start           ? seen.named
                             : seen.named_comment.start ? seen.named_comment
                             : seen.heading.start       ? seen.heading
                                                        : seen.comment;
    if (!seen.named.start && !seen.named_comment.start && !seen.heading.start &&
        seen.misfit.start && !is_told) {
        layout->lacks_a_name = cmill_columns_are_named(layout);
        return FAIL_INPUT(
            error,
            "line %" PRIu64 " has %zu cells, but the header on line %" PRIu64
            " has %zu; mend it, or give --first-line %" PRIu64 " and choose columns by number",
            seen.body.line, layout->width, seen.misfit.line, seen.misfit_count, seen.body.line);
    }
    layout->header_line = header.line;
    TRY(cmill_columns_pick(layout, header, error));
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
