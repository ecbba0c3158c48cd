#include "table/layout.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

static cmill_status try_delimiter(table_layout *layout, int delimiter, cmill_error *error) {
    layout->lacks_a_name = false;
    if (!cmill_shape_measure(layout, delimiter))
        return FAIL_INPUT(error, "its last rows do not agree on a delimiter; give --delimiter");
    return cmill_header_settle(layout, error);
}

static bool picks_only_numbers(const table_layout *layout) {
    for (size_t i = 0; i < layout->pick_count; i++)
        if (!layout->is_numeric[layout->picks[i]]) return false;
    return true;
}

/* A header that has the names asked for is better evidence than the rows. */
static cmill_status try_until_names_are_found(table_layout *layout, int likeliest,
                                              cmill_error *error) {
    static const int others[] = {';', '\t', ',', SPACES, STAMPED_SPACES, WIDE_SPACES};
    const cmill_status status = try_delimiter(layout, likeliest, error);
    const int given = layout->request->delimiter;
    if (status == CMILL_OK || !layout->lacks_a_name) return status;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if ((!given || (given == SPACES && others[i] > SPACES)) && others[i] != likeliest &&
            try_delimiter(layout, others[i], NULL) == CMILL_OK && picks_only_numbers(layout))
            return CMILL_OK;
    return status;
}

/* ---- Rows such as 1,5: two columns, or one number ---- */

typedef struct {
    bool all_are_numbers, all_have_commas;
    uint64_t line;
    shown_text example;
} comma_rows;

static comma_rows look_at_commas(table_layout *layout) {
    comma_rows rows = {.all_are_numbers = true, .all_have_commas = true};
    const char decimal = layout->request->decimal;
    row_format format;
    cmill_row_format_make(&format, NO_DELIMITER, layout->request->comment);
    text_window window = layout->sample;
    text_row *row = &layout->row;
    for (uint64_t next_line = 1; rows.all_are_numbers && window.at <= layout->voters[0];) {
        const row_outcome outcome = cmill_row_next(&format, &window, &next_line, row);
        if (outcome > ROW_IS_COMMENT) break;
        if (outcome == ROW_IS_COMMENT || row->line < layout->request->first_line ||
            (row->start < layout->voters[0] && !cmill_shape_is_all_figures(row->start)))
            continue;
        const text_span cell = row->cells[0];
        double value;
        rows.all_are_numbers =
            (decimal != ',' && cmill_number_read(&layout->powers, cell, '.', &value)) ||
            (decimal != '.' && cmill_number_read(&layout->powers, cell, ',', &value));
        if (!memchr(cell.text, ',', cell.size))
            rows.all_have_commas = false;
        else if (!rows.line)
            rows.line = row->line, rows.example = cmill_text_shown(cell);
    }
    return rows;
}

static bool asks_for_one_column(const table_request *request) {
    if (request->column_count == 0) return request->whole_width < 2;
    return request->column_count == 1 && cmill_column_number(request->columns[0]) < 2;
}

static cmill_status try_commas(table_layout *layout, cmill_error *error) {
    const table_request *request = layout->request;
    const comma_rows rows = asks_for_one_column(request) ? look_at_commas(layout) : (comma_rows){0};
    if (!rows.all_are_numbers || !rows.line) return try_until_names_are_found(layout, ',', error);
    if (request->decimal) return try_delimiter(layout, NO_DELIMITER, error);
    const cmill_status as_columns = try_delimiter(layout, ',', error);
    const uint64_t header_line = layout->header_line;
    /* A title may have a comma, and a lone name below it. */
    if (header_line && (try_delimiter(layout, NO_DELIMITER, NULL) != CMILL_OK ||
                        layout->header_line <= header_line))
        return as_columns == CMILL_OK ? try_delimiter(layout, ',', error) : as_columns;
    TRY(try_delimiter(layout, NO_DELIMITER, error));
    const bool is_named = request->column_count && !cmill_column_number(request->columns[0]);
    if (is_named || (layout->header_line && !rows.all_have_commas)) return CMILL_OK;
    if (!layout->header_line || request->column_count > 0)
        return FAIL_INPUT(error,
                          "line %" PRIu64 ": '%s' could be one number or two columns; give "
                          "--decimal comma, --decimal point for thousands, or --delimiter comma",
                          rows.line, rows.example.text);
    cmill_error_format(&layout->notes[NOTE_OF_COMMA],
                       "line %" PRIu64 ": '%s' is taken as one number, under one heading; "
                       "--decimal or --delimiter makes that sure",
                       rows.line, rows.example.text);
    return CMILL_OK;
}

/* ---- The whole ---- */

static bool looks_binary(const text_window *sample) {
    enum { BYTES_TRIED = 4096 };
    const size_t size = min_u64(BYTES_TRIED, (size_t)(sample->end - sample->at));
    size_t controls = 0;
    for (const uint8_t *at = (const uint8_t *)sample->at, *end = at + size; at < end; at++)
        controls += *at < '\t' || (*at > '\r' && *at < 0x1a);
    return controls > 1 && controls > size / 32;
}

static cmill_status fail_without_numbers(table_layout *layout, cmill_error *error) {
    text_window window = layout->sample;
    const text_row *row = &layout->row;
    uint64_t next_line = 1, last_line = 0;
    shown_text last;
    cmill_row_format_make(&layout->format, NO_DELIMITER, "");
    row_outcome outcome;
    while ((outcome = cmill_row_next(&layout->format, &window, &next_line, &layout->row)) ==
           ROW_SPLIT)
        if (row->filled > 0 && row->line <= max_u64(layout->request->first_line, 1) + 1)
            last_line = row->line, last = cmill_text_shown(row->cells[0]);
    if (outcome != ROW_UNFINISHED || window.end - window.at > MAX_LINE_SIZE)
        return cmill_row_fail(outcome, row, error);
    if (last_line == 0) return FAIL_INPUT(error, "there are no samples; give at least one");
    return FAIL_INPUT(error,
                      "there are no samples: no row %shas a number, and line %" PRIu64
                      " is '%s'; check the file, --delimiter and --comment",
                      window.is_last ? "" : "in its first MiB ", last_line, last.text);
}

cmill_status cmill_layout_settle(table_layout *layout, cmill_error *error) {
    const table_request *request = layout->request;
    if (looks_binary(&layout->sample))
        return FAIL_DAMAGED(error, "it is neither text nor NPY; for raw samples give --dtype, and "
                                   "for text in another encoding give --encoding");
    TRY(cmill_shape_find_voters(layout, error));
    if (layout->voter_count == 0) return fail_without_numbers(layout, error);
    const int delimiter =
        request->delimiter ? request->delimiter : cmill_shape_choose_delimiter(layout);
    TRY(delimiter == ',' && !request->delimiter
            ? try_commas(layout, error)
            : try_until_names_are_found(layout, delimiter, error));
    /* Without a header to count the columns, two tabs may as well enclose an empty cell. */
    if (delimiter == SPACES && !request->delimiter && !layout->header_line &&
        cmill_shape_has_uneven_tabs(layout))
        return FAIL_INPUT(error, "its tabs could align the columns or mark empty cells; give "
                                 "--delimiter space or --delimiter tab");
    cmill_decimal_settle(layout);
    return CMILL_OK;
}
