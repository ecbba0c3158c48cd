/* Runs the steps that find a table's layout, and runs them again with another delimiter where the
 * likeliest one is in doubt. */
#include "table/layout.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/delimiter.h"

#include <inttypes.h>
#include <string.h>

/* ---- Trying a delimiter ---- */

/* Picks the columns by the header's names, if there is a header. Names past the last column of
 * data widen the shape, because their columns may merely be empty in the last rows. */
static cmill_status pick_columns(const table_preview *preview, table_layout *layout,
                                 cmill_error *error) {
    const row_place header = layout->top.header;
    table_shape *shape = &layout->shape;
    text_row names = {0};
    if (header.start) {
        cmill_columns_split_header(preview, shape, header, &names);
        if (!header.is_comment && is_by_character(shape->format.delimiter))
            shape->width = max_u64(shape->width, names.filled);
    }
    TRY(cmill_columns_pick(preview->request, shape, header.start ? &names : NULL, &layout->picks,
                           &layout->lacks_a_name, error));
    layout->columns_warning.message[0] = '\0';
    if (preview->request->picks_all)
        TRY(cmill_columns_pick_all(preview, shape, layout->top.start, &layout->picks,
                                   &layout->columns_warning, error));
    for (size_t i = 0; i < layout->picks.count; i++)
        layout->names[i] = cell_at(&names, layout->picks.columns[i]);
    return CMILL_OK;
}

/* Finds all of the layout but its decimal mark, with the given delimiter. Even after a failure,
 * `top.header` tells of any header that was found. */
static cmill_status try_delimiter(const table_preview *preview, int delimiter, table_layout *layout,
                                  cmill_error *error) {
    const table_shape *shape = &layout->shape;
    layout->top.header = (row_place){0};
    layout->lacks_a_name = false;
    if (!cmill_shape_measure(preview, delimiter, &layout->shape))
        return FAIL_INPUT(error, "its last rows do not agree on a delimiter; give --delimiter");
    TRY(cmill_header_find(preview, shape, &layout->top, &layout->lacks_a_name, error));
    TRY(pick_columns(preview, layout, error));
    return cmill_header_settle_doubt(preview, shape, &layout->picks, &layout->top, error);
}

static bool picks_only_numbers(const table_layout *layout) {
    for (size_t i = 0; i < layout->picks.count; i++)
        if (!layout->shape.is_numeric[layout->picks.columns[i]]) return false;
    return true;
}

/* Tries the likeliest delimiter, and then the others if it does not find the names that were asked
 * for. A header that has those names is better evidence than the last rows are. */
static cmill_status try_until_names_are_found(const table_preview *preview, int likeliest,
                                              table_layout *layout, cmill_error *error) {
    static const int others[] = {';', '\t', ',', SPACES, SPACES_OUTSIDE_TIMES, WIDE_SPACES};
    const cmill_status status = try_delimiter(preview, likeliest, layout, error);
    if (status == CMILL_OK || !layout->lacks_a_name) return status;
    const int given = preview->request->delimiter;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const bool is_allowed = !given || (given == SPACES && is_by_spaces(others[i]));
        if (!is_allowed || others[i] == likeliest) continue;
        if (try_delimiter(preview, others[i], layout, NULL) != CMILL_OK) continue;
        if (picks_only_numbers(layout)) return CMILL_OK;
    }
    return status;
}

/* ---- Rows such as 1,5, which are two columns or one number ---- */

/* What the lines of figures look like if each is taken as a single cell. */
typedef struct {
    bool all_are_numbers, all_have_commas;
    uint64_t line; /* the first that has a comma, or 0 */
    shown_text example;
} comma_rows;

static comma_rows look_at_commas(const table_preview *preview) {
    const table_request *request = preview->request;
    const char *last_row = preview->last_rows[0];
    comma_rows rows = {.all_are_numbers = true, .all_have_commas = true};
    row_format format;
    cmill_row_format_make(&format, NO_DELIMITER, request->comment);
    row_walk walk = walk_from(preview, &format, top_of(preview));
    const text_row *row = &walk.row;
    while (rows.all_are_numbers && walk.text.at <= last_row && cmill_walk_rows(&walk)) {
        if (row->line < request->first_line ||
            (row->start < last_row && !cmill_line_is_figures(row->start)))
            continue;
        const text_span cell = row->cells[0];
        rows.all_are_numbers = (request->decimal != ',' && number_form_of(cell, '.')) ||
                               (request->decimal != '.' && number_form_of(cell, ','));
        if (!memchr(cell.text, ',', cell.size)) {
            rows.all_have_commas = false;
        } else if (!rows.line) {
            rows.line = row->line;
            rows.example = cmill_text_shown(cell);
        }
    }
    return rows;
}

/* Tells whether a table of a single column could satisfy the request. */
static bool asks_for_one_column(const table_request *request) {
    if (request->column_count == 0) return request->whole_width < 2;
    return request->column_count == 1 && cmill_column_number(request->columns[0]) < 2;
}

/* Finds the layout when the likeliest delimiter is a comma, which may be part of a number instead.
 */
static cmill_status try_commas(const table_preview *preview, table_layout *layout,
                               cmill_error *error) {
    const table_request *request = preview->request;
    comma_rows rows = {0};
    if (asks_for_one_column(request)) rows = look_at_commas(preview);
    if (!rows.all_are_numbers || !rows.line)
        return try_until_names_are_found(preview, ',', layout, error);
    if (request->decimal) return try_delimiter(preview, NO_DELIMITER, layout, error);

    /* A header with a comma shows that there are columns. The exception is a title that happens to
     * have a comma, with the name of a single column further down. */
    const cmill_status as_columns = try_delimiter(preview, ',', layout, error);
    const uint64_t header_line = layout->top.header.line;
    if (header_line) {
        const cmill_status as_one_column = try_delimiter(preview, NO_DELIMITER, layout, NULL);
        if (as_one_column != CMILL_OK || layout->top.header.line <= header_line)
            return as_columns == CMILL_OK ? try_delimiter(preview, ',', layout, error) : as_columns;
    }

    TRY(try_delimiter(preview, NO_DELIMITER, layout, error));
    const bool is_named = request->column_count && !cmill_column_number(request->columns[0]);
    if (is_named || (layout->top.header.line && !rows.all_have_commas)) return CMILL_OK;
    if (!layout->top.header.line || request->column_count > 0)
        return FAIL_INPUT(error,
                          "line %" PRIu64 ": '%s' could be one number or two columns; give "
                          "--decimal comma, --decimal point for thousands, or --delimiter comma",
                          rows.line, rows.example.text);
    cmill_error_format(&layout->comma_warning,
                       "line %" PRIu64 ": '%s' is taken as one number, under one heading; "
                       "--decimal or --delimiter makes that sure",
                       rows.line, rows.example.text);
    return CMILL_OK;
}

/* ---- The whole layout ---- */

#define NOT_TEXT                                                                                   \
    "it is neither text nor NPY; for raw samples give --dtype, and for text in another encoding "  \
    "give --encoding"

/* Tells whether a NUL ends a run of them that has other text on both sides, in the same line. */
static bool is_inside_a_line(const text_window *text, const uint8_t *nul) {
    if (strchr("\r\n", nul[1])) return false;
    while (nul > (const uint8_t *)text->at && !*nul) nul--;
    return !strchr("\r\n", *nul);
}

/* Tells whether the text begins with more control characters than a table would have. */
static bool looks_binary(const text_window *text) {
    enum { BYTES_TRIED = 4096 };
    const size_t size = min_u64(BYTES_TRIED, (size_t)(text->end - text->at));
    size_t controls = 0;
    for (const uint8_t *at = (const uint8_t *)text->at, *end = at + size; at < end; at++)
        if (*at ? *at < '\t' || (*at > '\r' && *at < 0x1a) : is_inside_a_line(text, at)) controls++;
    return controls > 1 && controls > size / 32;
}

/* Explains why a preview has no row of numbers, and quotes a line where the data should begin. */
static cmill_status fail_without_numbers(const table_preview *preview, cmill_error *error) {
    const uint64_t second_line = max_u64(preview->request->first_line, 1) + 1;
    row_format format;
    cmill_row_format_make(&format, NO_DELIMITER, "");
    row_walk walk = walk_from(preview, &format, top_of(preview));
    walk.last_line = 0;
    uint64_t example_line = 0;
    shown_text example;
    while (cmill_walk_rows(&walk)) {
        if (walk.row.line > second_line) continue;
        example_line = walk.row.line;
        example = cmill_text_shown(walk.row.cells[0]);
    }
    if (walk.outcome != ROW_UNFINISHED || walk.text.end - walk.text.at > MAX_LINE_SIZE)
        return cmill_row_fail(walk.outcome, &walk.row, error);
    if (example_line == 0) return FAIL_INPUT(error, "there are no samples; give at least one");
    return FAIL_INPUT(error,
                      "there are no samples: no row %shas a number, and line %" PRIu64
                      " is '%s'; check the file, --delimiter and --comment",
                      walk.text.is_last ? "" : "in its first MiB ", example_line, example.text);
}

/* Finds all of the layout but its decimal mark. */
static cmill_status find_columns(const table_preview *preview, table_layout *layout,
                                 cmill_error *error) {
    const int given = preview->request->delimiter;
    if (given) return try_until_names_are_found(preview, given, layout, error);
    const int likeliest = cmill_delimiter_choose(preview);
    if (likeliest == ',') return try_commas(preview, layout, error);
    TRY(try_until_names_are_found(preview, likeliest, layout, error));
    /* Without a header to count the columns, two tabs may as well enclose an empty cell. */
    if (likeliest == SPACES && !layout->top.header.line && cmill_delimiter_has_uneven_tabs(preview))
        return FAIL_INPUT(error, "its tabs could align the columns or mark empty cells; give "
                                 "--delimiter space or --delimiter tab");
    return CMILL_OK;
}

cmill_status cmill_layout_find(table_preview *preview, table_layout *layout, cmill_error *error) {
    const text_window *text = &preview->text;
    if (looks_binary(text)) return FAIL_DAMAGED(error, NOT_TEXT);
    TRY(cmill_preview_find_last_rows(preview, error));
    if (preview->last_row_count == 0 && memchr(text->at, 0, (size_t)(text->end - text->at)))
        return FAIL_DAMAGED(error, NOT_TEXT);
    if (preview->last_row_count == 0) return fail_without_numbers(preview, error);
    layout->comma_warning = (cmill_error){0};
    TRY(find_columns(preview, layout, error));
    cmill_decimal_find(preview, &layout->shape, &layout->picks, layout->top.start,
                       &layout->decimal);
    return CMILL_OK;
}
