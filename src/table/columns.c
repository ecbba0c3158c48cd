/* The names in a table's header, and the choice of columns. */
#include "base/error.h"
#include "table/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

/* The last row begins with a quoted cell, and its numbers are not quoted. */
static bool has_quoted_row_names(const table_layout *layout) {
    const char *row = layout->voters[0];
    bool is_quoted = false;
    for (const char *at = row, *end = find_line_end(row); *row == '"' && at < end; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && is_digit(*at)) return true;
    }
    return false;
}

static void drop_first_cell(text_row *row) {
    memmove(row->cells, row->cells + 1, --row->count * sizeof *row->cells);
    row->filled -= row->filled > 0;
}

/* With a name too few or too many, the others could stand over the wrong columns. */
static bool has_a_name_for_each(table_layout *layout, row_place place, int delimiter) {
    text_row *row = &layout->row;
    if (!cmill_shape_split(layout, layout->sample, place.start, delimiter) || row->filled == 0)
        return false;
    if (delimiter > NO_DELIMITER && row->count > layout->width) join_brackets(row);
    const text_span first = row->cells[0];
    if (place.is_comment &&
        (first.size ? delimiter > NO_DELIMITER && first.text[first.size - 1] == ':'
                    : row->filled == layout->width + 1))
        drop_first_cell(row);
    /* R's write.table gives no name to its first column, of row names. */
    if (row->count + 1 == layout->width && *place.start == '"' && has_quoted_row_names(layout)) {
        memmove(row->cells + 1, row->cells, row->count * sizeof *row->cells);
        row->cells[0].size = 0, row->filled++, row->count++;
    }
    if (layout->ends_in_words && row->count == layout->min_count + 1) return true;
    if (delimiter > NO_DELIMITER) return row->count == layout->width;
    if (!place.is_comment) return row->count >= layout->width;
    return row->filled == layout->width ||
           (row->count == layout->usual_count && delimiter == layout->format.delimiter);
}

bool cmill_columns_split_header(table_layout *layout, row_place place) {
    const int delimiter = layout->format.delimiter;
    if (delimiter > NO_DELIMITER && has_a_name_for_each(layout, place, WIDE_SPACES)) return true;
    /* numpy.savetxt writes whatever header it is given. */
    return has_a_name_for_each(layout, place, delimiter) ||
           (place.is_comment && (has_a_name_for_each(layout, place, ',') ||
                                 has_a_name_for_each(layout, place, SPACES)));
}

/* How many of the cells in hand have the name, exactly or else in any letter case. */
static size_t find_name(const table_layout *layout, const char *name, size_t *column) {
    const text_span wanted = cmill_text_trim((text_span){name, strlen(name)});
    size_t matches = 0;
    for (case_rule rule = SAME_CASE; rule < CASE_RULE_COUNT && matches == 0 && wanted.size > 0;
         rule++)
        for (size_t i = 0; i < layout->row.filled; i++)
            if (cmill_names_match(layout->row.cells[i], wanted, rule)) *column = i, matches++;
    return matches;
}

static bool is_surely_a_name(const table_layout *layout, const char *choice) {
    const uint64_t number = cmill_column_number(choice);
    return number == 0 || (number > layout->width && *choice != '#');
}

bool cmill_columns_are_named(const table_layout *layout) {
    for (size_t i = 0; i < layout->request->column_count; i++)
        if (is_surely_a_name(layout, layout->request->columns[i])) return true;
    return false;
}

bool cmill_columns_find_names(table_layout *layout, row_place place, size_t found[MAX_PICKS]) {
    if (!cmill_columns_are_named(layout) || !cmill_columns_split_header(layout, place))
        return false;
    for (size_t i = 0; i < layout->request->column_count; i++) {
        const char *choice = layout->request->columns[i];
        found[i] = 0;
        if (is_surely_a_name(layout, choice) && !find_name(layout, choice, &found[i])) return false;
    }
    return true;
}

/* ---- Choosing ---- */

typedef struct {
    char text[400];
} column_list;

/* The header is in hand, if there is one. */
static column_list list_columns(const table_layout *layout) {
    column_list list = {0};
    if (!layout->header_line) {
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
    const size_t matches = layout->header_line ? find_name(layout, choice, column) : 0;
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
    return FAIL_INPUT(error, "there is no column " QUOTED_FORMAT "%s; %s", choice,
                      cmill_name_caveat(choice), list_columns(layout).text);
}

cmill_status cmill_columns_pick(table_layout *layout, row_place header, cmill_error *error) {
    const table_request *request = layout->request;
    if (layout->header_line) {
        cmill_columns_split_header(layout, header);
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
