/* Reads a table from the top until a run of samples begins, and remembers the text that it passes.
 *
 * A "heading" is a row that looks like a header: it has a cell for each column, and mostly words
 * where the data have numbers. */
#include "table/header.h"

#include "base/error.h"
#include "table/cell.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const table_preview *preview;
    const table_shape *shape;
    table_top *top;

    /* Any of these rows may be absent. */
    row_place named;         /* the last row that has every name that was asked for */
    row_place named_comment; /* the last comment that has them all */
    row_place heading;       /* the last heading, unless settings have followed it */
    row_place comment;       /* the last comment that looks like a header */

    size_t misfit_cells;  /* the cells of the row at top->misfit_line */
    uint64_t heading_end; /* the line below the last heading or row of units */
    size_t headings;      /* how many of those stand together */
    size_t long_rows;     /* rows of text that have several cells */

    /* top->start begins a run that is taken for the data. Until it is settled, a row of text below
     * shows that it was only settings. */
    size_t complete_rows;
    bool has_samples, is_settled;
    bool is_data_like; /* the run's last row has as many values as the data have */

    uint64_t digit_lines[2]; /* the first line that has a digit, and the latest */
} header_scan;

/* ---- Questions about a row ---- */

static bool asks_for_names(const header_scan *scan) {
    return cmill_columns_are_named(scan->preview->request, scan->shape);
}

/* Tells whether a row can be read as a header. If so, it counts its cells when so read. */
static bool fits_as_header(const header_scan *scan, row_place place, cell_counts *counts) {
    text_row names;
    if (!cmill_columns_split_header(scan->preview, scan->shape, place, &names)) return false;
    *counts = cmill_shape_count_cells(scan->shape, &names);
    return true;
}

/* Tells whether names were asked for and the row has them all. If so, `found` gets their columns.
 */
static bool has_the_names(const header_scan *scan, row_place place, size_t found[MAX_PICKS]) {
    text_row names;
    return asks_for_names(scan) &&
           cmill_columns_split_header(scan->preview, scan->shape, place, &names) &&
           cmill_columns_find_names(scan->preview->request, scan->shape, &names, found);
}

/* Tells whether a line is a setting such as "Operator: me", or "Rate=1000" above one column. */
static bool is_a_setting(const header_scan *scan, const char *line) {
    const char *stop = line + strcspn(line, ":=,;|\t\r\n");
    if (stop[0] == ':' && stop[1] == ' ') return true;
    return scan->shape->width == 1 && stop < find_line_end(line) &&
           is_digit(stop[1 + strspn(stop + 1, " +-.")]);
}

static bool line_has_any(row_place place, const char *characters) {
    const text_span text = cmill_text_trim(rest_of_line(place.start));
    for (size_t i = 0; i < text.size; i++)
        if (strchr(characters, text.text[i])) return true;
    return false;
}

static bool has_a_digit(row_place place) {
    return line_has_any(place, "0123456789");
}

/* Tells whether a line has a word that begins with a digit, as "step 0.5 s" does. */
static bool has_a_lone_number(const char *line) {
    for (const char *at = line, *end = find_line_end(line); at < end; at++)
        if (*at == ' ' && is_digit(at[1])) return true;
    return false;
}

static bool is_like_data(const header_scan *scan, const row_verdict *row) {
    return row->fits || row->values >= scan->shape->numeric_count;
}

static bool has_a_header(const header_scan *scan) {
    return scan->named.start || scan->heading.start;
}

static bool repeats_heading(const header_scan *scan, row_place place) {
    if (!scan->heading.start) return false;
    const text_span heading = rest_of_line(scan->heading.start), line = rest_of_line(place.start);
    return heading.size == line.size && memcmp(heading.text, line.text, line.size) == 0;
}

/* ---- Rows that are passed over ---- */

static void note_digits(header_scan *scan, row_place place) {
    if (has_a_digit(place)) scan->digit_lines[scan->digit_lines[0] ? 1 : 0] = place.line;
}

/* Gives up the run that was taken for the data. */
static void drop_run(header_scan *scan) {
    scan->top->start = (row_place){0};
    scan->complete_rows = 0;
    scan->has_samples = scan->is_settled = false;
}

/* Records a row that has every name that was asked for, in the columns that `found` gives. An
 * earlier row that has them too must have them in the same columns. */
static cmill_status note_named_row(header_scan *scan, row_place place, const size_t *found,
                                   cmill_error *error) {
    const table_request *request = scan->preview->request;
    size_t earlier[MAX_PICKS];
    if (scan->named.start && has_the_names(scan, scan->named, earlier)) {
        for (size_t i = 0; i < request->column_count; i++)
            if (earlier[i] != found[i])
                return FAIL_INPUT(error,
                                  "line %" PRIu64 " and line %" PRIu64 " both have " QUOTED_FORMAT
                                  ", in different columns; give the column's number",
                                  scan->named.line, place.line, request->columns[i]);
    }
    drop_run(scan);
    scan->named = place;
    scan->heading_end = place.next_line;
    scan->headings = 1;
    scan->top->units_line = scan->top->title_line = 0;
    scan->top->doubtful = (row_place){0};
    return CMILL_OK;
}

/* Records a heading. Just below another one, it is either a row of units or the true header. In a
 * single column it could also be a bad sample, since any word there looks like a heading. */
static void note_heading(header_scan *scan, row_place place, cell_counts names) {
    const bool is_below_heading = place.line == scan->heading_end;
    const bool holds_units = 2 * (names.units + names.empties) >= scan->shape->numeric_count;
    scan->heading_end = place.next_line;
    scan->headings = is_below_heading ? scan->headings + 1 : 1;
    if (scan->shape->width == 1 && scan->headings == 2 && !holds_units &&
        !scan->preview->request->first_line &&
        (scan->named.start || !line_has_any(scan->heading, " ") || has_a_digit(place))) {
        scan->top->start = place;
    } else if (scan->named.start || (is_below_heading && holds_units)) {
        if (!scan->top->units_line) scan->top->units_line = place.line;
    } else {
        scan->top->title_line = is_below_heading ? scan->heading.line : 0;
        scan->top->units_line = 0;
        scan->heading = place;
    }
}

/* Records a row of text that has `cells` cells. */
static void note_text(header_scan *scan, const row_verdict *row, size_t cells, row_place place) {
    table_top *top = scan->top;
    drop_run(scan);
    top->misfit_line = 0;
    if (row->filled > 1) scan->long_rows++;
    cell_counts names;
    const bool is_heading = fits_as_header(scan, place, &names) && !names.opens_with_value &&
                            names.words + names.units > names.values + names.failures &&
                            (row->filled > 1 || names.empties == 0) &&
                            !is_a_setting(scan, place.start);
    const bool is_doubtful = !is_heading && is_like_data(scan, row) && row->values > 0;
    top->is_doubtful_alone = !top->doubtful.start;
    top->doubtful = is_doubtful ? place : (row_place){0};
    if (is_heading) {
        note_heading(scan, place, names);
        return;
    }
    if (scan->named.start && (row->fits || row->values > 0) && !top->units_line)
        top->units_line = place.line;
    /* A heading outlasts a single word, or one row that may be a sample. Any other row shows that
     * it stood above settings. */
    if (top->is_doubtful_alone && (row->filled < 2 || (is_doubtful && row->fits))) return;
    scan->heading = (row_place){0};
    scan->heading_end = top->title_line = scan->headings = 0;
    if (!scan->named.start) top->units_line = 0;
    /* Where spaces are the delimiter, any title has several cells, so it is taken for a faulty
     * header only if names are needed. */
    if (row->filled > 1 && !row->fits && !is_doubtful &&
        (is_by_character(scan->shape->format.delimiter) || asks_for_names(scan))) {
        top->misfit_line = place.line;
        scan->misfit_cells = cells;
    }
}

/* Records a comment above the data. `text` is what follows its mark. */
static void note_comment(header_scan *scan, row_place place, const char *text) {
    const table_shape *shape = scan->shape;
    /* It could be a row whose label begins with #, as in "#1,5". */
    text_row row;
    if (!scan->top->figures_line && !shape->is_numeric[0] && !scan->preview->request->comment &&
        cmill_preview_split(scan->preview, place.start, shape->format.delimiter, &row) &&
        cmill_row_judge(shape, &scan->preview->text, &row).is_complete)
        scan->top->figures_line = place.line;
    note_digits(scan, place);
    row_place after_mark = place;
    while (*text == text[-1]) text++; /* the mark may be repeated, as in "## t y" */
    after_mark.start = text;

    cell_counts names;
    if (fits_as_header(scan, after_mark, &names) && names.values == 0 &&
        !is_a_setting(scan, text) && !has_a_lone_number(text))
        scan->comment = after_mark;
    /* The mark may also be part of the first name, as in "%RH". */
    size_t found[MAX_PICKS];
    if (has_the_names(scan, after_mark, found))
        scan->named_comment = after_mark;
    else if (has_the_names(scan, place, found))
        scan->named_comment = place;
}

/* An empty row shows that the text above it was a title, and that a doubtful row was a setting. So
 * were any damaged rows, unless a header stands above them. */
static void note_empty_row(header_scan *scan) {
    table_top *top = scan->top;
    if (scan->has_samples) return;
    top->misfit_line = 0;
    top->is_doubtful_alone = false;
    if (!has_a_header(scan)) {
        top->doubtful = (row_place){0};
        drop_run(scan);
    } else if (top->doubtful.start) {
        scan->heading = (row_place){0};
    }
}

/* ---- Rows that may be data ---- */

static void note_data(header_scan *scan, const row_verdict *row, row_place place) {
    table_top *top = scan->top;
    const bool is_sample = row->kind == ROW_OF_SAMPLES;
    /* With no header above them, rows that are too short for the data are settings, such as the
     * count of the rows. */
    if (is_sample && top->start.start && !scan->has_samples && !scan->is_data_like &&
        !has_a_header(scan))
        drop_run(scan);
    if (!top->start.start) {
        top->start = place;
        if (!is_sample && !has_a_header(scan)) top->doubtful = place;
    }
    scan->is_data_like = is_like_data(scan, row);
    scan->has_samples |= is_sample;
    if (row->is_complete) scan->complete_rows++;
    const bool is_under_header = row->has_figures && scan->named.start;
    scan->is_settled = scan->complete_rows > 1 || place.start >= scan->preview->last_rows[0] ||
                       (is_sample && (is_under_header || scan->shape->width == 1));
}

/* Records a row that is not empty. */
static cmill_status note_row(header_scan *scan, const text_row *row, row_place place,
                             cmill_error *error) {
    const table_preview *preview = scan->preview;
    /* Every row that the scan sees lies above a first line that the user gave. */
    const bool may_be_data = !preview->request->first_line;
    const row_verdict verdict = cmill_row_judge(scan->shape, &preview->text, row);
    size_t found[MAX_PICKS];
    if ((!verdict.is_complete || !may_be_data) && has_the_names(scan, place, found))
        return note_named_row(scan, place, found, error);
    /* Between samples, a row with a word in place of its first number is more likely a bad one. */
    if (scan->complete_rows > 0 && verdict.fits && verdict.values > 0) scan->is_settled = true;
    if (scan->has_samples && repeats_heading(scan, place)) scan->is_settled = true;
    if (scan->is_settled) return CMILL_OK;
    if (!scan->top->figures_line && verdict.has_figures) scan->top->figures_line = place.line;
    if (may_be_data) cmill_other_runs_note(&scan->top->others, &verdict, place.line);
    if (may_be_data && (verdict.kind != ROW_OF_TEXT || place.start >= preview->last_rows[0]))
        note_data(scan, &verdict, place);
    else if (verdict.kind == ROW_OF_TEXT)
        note_text(scan, &verdict, row->count, place);
    if (may_be_data || verdict.kind == ROW_OF_TEXT) note_digits(scan, place);
    return CMILL_OK;
}

/* ---- The scan ---- */

/* Tells whether the scan can stop before the row at `line`. Names that were asked for and not yet
 * found are looked for some way past the first row of numbers. */
static bool has_seen_enough(const header_scan *scan, uint64_t line) {
    enum { LINES_PAST_NUMBERS = 1000 };
    return scan->is_settled &&
           (!asks_for_names(scan) || scan->named.start || scan->named_comment.start ||
            line > scan->top->start.line + LINES_PAST_NUMBERS);
}

static cmill_status read_to_the_data(header_scan *scan, cmill_error *error) {
    const uint64_t first_line = scan->preview->request->first_line;
    text_window window = scan->preview->text;
    text_row row = {.cells = scan->preview->walk_cells};
    for (uint64_t next_line = 1;;) {
        const row_outcome outcome = cmill_row_next(&scan->shape->format, &window, &next_line, &row);
        const row_place place = {.start = row.start,
                                 .next = window.at,
                                 .line = row.line,
                                 .next_line = next_line,
                                 .is_comment = outcome == ROW_IS_COMMENT};
        if (scan->top->start.start && !is_whole_row(outcome)) return CMILL_OK;
        if (has_seen_enough(scan, place.line)) return CMILL_OK;
        if (outcome == ROW_UNFINISHED || (first_line && place.line >= first_line)) {
            scan->top->start = place;
            return CMILL_OK;
        }
        if (!is_whole_row(outcome)) return cmill_row_fail(outcome, &row, error);
        if (place.is_comment) {
            if (!scan->top->start.start) note_comment(scan, place, row.comment);
        } else if (row.filled == 0) {
            note_empty_row(scan);
        } else if (row.filled > 1 || strncmp(row.cells[0].text, "sep=", 4) != 0) {
            /* A line such as "sep=;" only tells Excel the delimiter. */
            TRY(note_row(scan, &row, place, error));
        }
    }
}

static row_place choose_header(const header_scan *scan) {
    if (scan->named.start) return scan->named;
    if (scan->named_comment.start) return scan->named_comment;
    return scan->heading.start ? scan->heading : scan->comment;
}

cmill_status cmill_header_find(const table_preview *preview, const table_shape *shape,
                               table_top *top, bool *lacks_a_name, cmill_error *error) {
    *top = (table_top){0};
    header_scan scan = {.preview = preview, .shape = shape, .top = top};
    TRY(read_to_the_data(&scan, error));
    top->header = choose_header(&scan);
    top->has_header_row = has_a_header(&scan);
    if (top->header.start != scan.heading.start) top->title_line = 0;
    for (size_t i = 0; i < COUNT_OF(scan.digit_lines); i++) {
        const uint64_t line = scan.digit_lines[i];
        if (line && line < top->start.line && line != top->header.line) top->has_settings = true;
    }
    /* A row of the wrong length is a faulty header if it stands alone. Among others, it is the last
     * of the settings. */
    if (preview->request->first_line || !top->misfit_line || top->has_header_row ||
        scan.named_comment.start || (scan.long_rows > 1 && !asks_for_names(&scan)))
        return CMILL_OK;
    top->header = (row_place){0};
    *lacks_a_name = asks_for_names(&scan);
    return FAIL_INPUT(
        error,
        "line %" PRIu64 " has %zu cells, but the header on line %" PRIu64
        " has %zu; mend it, or give --first-line %" PRIu64 " and choose columns by number",
        top->start.line, shape->width, top->misfit_line, scan.misfit_cells, top->start.line);
}

cmill_status cmill_header_settle_doubt(const table_preview *preview, const table_shape *shape,
                                       const column_picks *picks, table_top *top,
                                       cmill_error *error) {
    const row_place place = top->doubtful;
    text_row row;
    if (!place.start || preview->request->first_line ||
        !cmill_preview_split(preview, place.start, shape->format.delimiter, &row) ||
        !cmill_shape_fits(shape, &row) || !cmill_picks_have_values(picks, &row))
        return CMILL_OK;
    if (place.start == top->start.start)
        return FAIL_INPUT(error,
                          "line %" PRIu64 " could be data, or a header or a setting; give "
                          "--first-line %" PRIu64 " if it is data, or --first-line %" PRIu64,
                          place.line, place.line, place.next_line);
    if (top->has_header_row && top->is_doubtful_alone) top->start = place;
    return CMILL_OK;
}

/* ---- Warnings ---- */

/* Tells whether the first row could be the header that pandas writes for nameless columns. That is
 * 0, 1 and so on, and every float below it has a point or an exponent. */
static bool may_number_the_columns(const table_preview *preview, int delimiter, row_place first) {
    text_row row;
    if (!cmill_preview_split(preview, first.start, delimiter, &row)) return false;
    for (size_t i = 0; i < row.count; i++) {
        char number[24];
        const size_t size = (size_t)snprintf(number, sizeof number, "%zu", i);
        if (row.cells[i].size != size || memcmp(row.cells[i].text, number, size) != 0) return false;
    }
    const char *const below[] = {first.next, preview->last_rows[0]};
    for (size_t each = 0; each < COUNT_OF(below); each++) {
        if (!cmill_preview_split(preview, below[each], delimiter, &row) || row.filled == 0)
            return false;
        for (size_t i = 0; i < row.count; i++)
            if (!memchr(row.cells[i].text, '.', row.cells[i].size) &&
                !memchr(row.cells[i].text, 'e', row.cells[i].size))
                return false;
    }
    return true;
}

void cmill_header_warn_of_rows(const table_preview *preview, const table_shape *shape,
                               const table_top *top, cmill_error *warning) {
    uint64_t line = top->figures_line;
    if (!line || line >= top->start.line) line = top->doubtful.line;
    if (!line && !top->header.start) line = top->misfit_line;
    if (line && line < top->start.line)
        cmill_error_format(warning,
                           "line %" PRIu64 " has %s, but the data are taken to begin at line "
                           "%" PRIu64 "; --first-line and --last-line choose the rows",
                           line, line == top->misfit_line ? "several cells" : "numbers",
                           top->start.line);
    else if (top->title_line)
        cmill_error_format(warning,
                           "line %" PRIu64 " is taken as a title and line %" PRIu64
                           " as the header; naming a column, or --first-line, makes that sure",
                           top->title_line, top->header.line);
    else if (!top->has_header_row &&
             may_number_the_columns(preview, shape->format.delimiter, top->start))
        cmill_error_format(warning,
                           "line %" PRIu64 " is taken as data, though it may number the columns, "
                           "as a header from pandas does; --first-line settles that",
                           top->start.line);
}

void cmill_header_warn_of_units(const table_top *top, cmill_error *warning) {
    if (top->units_line && top->units_line < top->start.line)
        cmill_error_format(warning,
                           "line %" PRIu64 " is taken as units or an underline, not as data, which "
                           "begin at line %" PRIu64,
                           top->units_line, top->start.line);
}
