/* Splits a header into one name for each column, and matches those with what the request asks for.
 */
#include "table/columns.h"

#include "base/error.h"
#include "checkmill/integrate.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Splitting a header ---- */

/* Joins each cell that opens with a bracket to the one before it, so that "Time (s)" is one name.
 */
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

/* Tells whether the first cell of a header in a comment names no column. It may be a label, as in
 * "# Columns: t y", or the empty cell between the comment mark and a delimiter. */
static bool opens_with_a_non_name(const table_shape *shape, const text_row *names, int delimiter) {
    const text_span first = names->cells[0];
    if (first.size == 0) return names->filled == shape->width + 1;
    return is_by_spaces(delimiter) && first.text[first.size - 1] == ':';
}

static void drop_first_cell(text_row *row) {
    row->count--;
    if (row->filled > 0) row->filled--;
    memmove(row->cells, row->cells + 1, row->count * sizeof *row->cells);
}

static void insert_empty_first_cell(text_row *row) {
    memmove(row->cells + 1, row->cells, row->count * sizeof *row->cells);
    row->cells[0].size = 0;
    row->count++;
    row->filled++;
}

/* Tells whether a row of data begins with a quoted cell, and has digits outside its quotes. */
static bool has_a_quoted_row_name(const char *row) {
    if (*row != '"') return false;
    bool is_quoted = false;
    for (const char *at = row, *end = find_line_end(row); at < end; at++) {
        if (*at == '"') is_quoted = !is_quoted;
        if (!is_quoted && is_digit(*at)) return true;
    }
    return false;
}

/* Splits a header with one delimiter, and returns whether each column has a name. With a name too
 * few or too many, the others could stand over the wrong columns. */
static bool split_names(const table_preview *preview, const table_shape *shape, row_place place,
                        int delimiter, text_row *names) {
    if (!cmill_preview_split(preview, place.start, delimiter, names) || names->filled == 0)
        return false;
    if (is_by_spaces(delimiter) && names->count > shape->width) join_brackets(names);
    if (place.is_comment && opens_with_a_non_name(shape, names, delimiter)) drop_first_cell(names);
    /* R's write.table gives no name to its first column, which holds the names of the rows. */
    if (names->count + 1 == shape->width && *place.start == '"' &&
        has_a_quoted_row_name(preview->last_rows[0]))
        insert_empty_first_cell(names);

    if (shape->ends_in_words && names->count == shape->numeric_end + 1) return true;
    if (is_by_spaces(delimiter)) return names->count == shape->width;
    if (!place.is_comment) return names->count >= shape->width;
    return names->filled == shape->width ||
           (names->count == shape->usual_count && delimiter == shape->format.delimiter);
}

bool cmill_columns_split_header(const table_preview *preview, const table_shape *shape,
                                row_place place, text_row *names) {
    const int delimiter = shape->format.delimiter;
    if (is_by_spaces(delimiter) && split_names(preview, shape, place, WIDE_SPACES, names))
        return true;
    if (split_names(preview, shape, place, delimiter, names)) return true;
    if (!place.is_comment) return false;
    /* numpy.savetxt puts whatever header it is given in a comment, with any delimiter. */
    if (split_names(preview, shape, place, ',', names)) return true;
    return split_names(preview, shape, place, SPACES, names);
}

/* ---- Finding names ---- */

/* Returns how many columns have this name, under the strictest rule of case by which any has it.
 * *column becomes the last of them. */
static size_t find_name(const text_row *names, const char *name, size_t *column) {
    const text_span wanted = cmill_text_trim((text_span){name, strlen(name)});
    if (wanted.size == 0) return 0;
    size_t matches = 0;
    for (case_rule rule = SAME_CASE; rule < CASE_RULE_COUNT && matches == 0; rule++) {
        for (size_t i = 0; i < names->filled; i++) {
            if (!cmill_names_match(names->cells[i], wanted, rule)) continue;
            *column = i;
            matches++;
        }
    }
    return matches;
}

/* A number that is larger than the table's width, such as a wavelength, can only be a name. */
static bool is_surely_a_name(const table_shape *shape, const char *choice) {
    const uint64_t number = cmill_column_number(choice);
    return number == 0 || (number > shape->width && *choice != '#');
}

bool cmill_columns_are_named(const table_request *request, const table_shape *shape) {
    for (size_t i = 0; i < request->column_count; i++)
        if (is_surely_a_name(shape, request->columns[i])) return true;
    return false;
}

bool cmill_columns_find_names(const table_request *request, const table_shape *shape,
                              const text_row *names, size_t found[MAX_PICKS]) {
    for (size_t i = 0; i < request->column_count; i++) {
        const char *choice = request->columns[i];
        found[i] = 0;
        if (is_surely_a_name(shape, choice) && find_name(names, choice, &found[i]) == 0)
            return false;
    }
    return true;
}

/* ---- Picking ---- */

bool cmill_picks_have_values(const column_picks *picks, const text_row *row) {
    for (size_t i = 0; i < picks->count; i++)
        if (!cmill_cell_is_value(cell_at(row, picks->columns[i]))) return false;
    return true;
}

bool cmill_picks_include(const column_picks *picks, size_t column) {
    for (size_t i = 0; i < picks->count; i++)
        if (picks->columns[i] == column) return true;
    return false;
}

typedef struct {
    char text[400];
} column_list;

/* Lists the columns for a message. `names` may be NULL. */
static column_list list_columns(size_t width, const text_row *names) {
    column_list list = {0};
    if (!names) {
        snprintf(list.text, sizeof list.text, "there is no header, so give a number from 1 to %zu",
                 width);
        return list;
    }
    size_t used = (size_t)snprintf(list.text, sizeof list.text, "the columns are"), i = 0;
    for (; i < width && used + sizeof(shown_text) + 32 < sizeof list.text; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s %zu '%s'",
                                 i ? "," : "", i + 1, cmill_text_shown(cell_at(names, i)).text);
    if (i < width) snprintf(list.text + used, sizeof list.text - used, " and %zu more", width - i);
    return list;
}

static cmill_status pick_column(size_t width, const text_row *names, const char *choice,
                                size_t *column, bool *lacks_a_name, cmill_error *error) {
    const size_t matches = names ? find_name(names, choice, column) : 0;
    const uint64_t number = cmill_column_number(choice);
    const bool is_number = number > 0 && number <= width;
    if (is_number && matches > 0 && (matches > 1 || *column + 1 != number))
        return FAIL_INPUT(error,
                          QUOTED_FORMAT " is both the number of a column and the name of column "
                                        "%zu; write '#%" PRIu64 "' or '#%zu'",
                          choice, *column + 1, number, *column + 1);
    if (matches > 1)
        return FAIL_INPUT(error, "%zu columns are named " QUOTED_FORMAT "; give a number: %s",
                          matches, choice, list_columns(width, names).text);
    if (is_number) *column = number - 1;
    if (is_number || matches == 1) return CMILL_OK;
    *lacks_a_name = number == 0;
    return FAIL_INPUT(error, "there is no column " QUOTED_FORMAT "%s; %s", choice,
                      cmill_name_caveat(choice), list_columns(width, names).text);
}

cmill_status cmill_columns_pick(const table_request *request, const table_shape *shape,
                                const text_row *names, column_picks *picks, bool *lacks_a_name,
                                cmill_error *error) {
    const size_t width = shape->width;
    *lacks_a_name = false;
    picks->count = request->column_count;
    for (size_t i = 0; i < request->column_count; i++)
        TRY(pick_column(width, names, request->columns[i], &picks->columns[i], lacks_a_name,
                        error));
    if (request->column_count > request->x_count || request->picks_all) return CMILL_OK;

    /* No column of y was asked for. */
    if (request->column_count == 0 && width <= MAX_PICKS &&
        (width == 1 || width == request->whole_width)) {
        picks->count = width;
        for (size_t i = 0; i < width; i++) picks->columns[i] = i;
        return CMILL_OK;
    }
    if (request->x_count > request->column_count)
        return FAIL_INPUT(error, "it has %zu columns; give x in one column, or shaped like y",
                          width);
    return FAIL_INPUT(error, "choose a column with --y; %s", list_columns(width, names).text);
}

/* ---- Picking every column of numbers ---- */

typedef struct {
    uint32_t numbers, words;
} column_counts;

/* Counts, in each column, the numbers and the cells that are neither numbers nor missing. It looks
 * at the first rows of data, and at later ones for as long as some column is undecided. */
static void weigh_columns(const table_preview *preview, const table_shape *shape, row_place start,
                          column_counts *counts) {
    enum { ROWS_TRIED = 64 };
    bool is_undecided = true;
    for (row_walk walk = walk_from(preview, &shape->format, start);
         walk.text.at <= preview->last_rows[0] &&
         (is_undecided || walk.next_line < start.line + ROWS_TRIED) && cmill_walk_rows(&walk);) {
        is_undecided = false;
        for (size_t i = 0; i < shape->width; i++) {
            const text_span cell = cell_at(&walk.row, i);
            if (!cmill_word_is_missing(cell))
                ++*(cmill_cell_is_number(cell) ? &counts[i].numbers : &counts[i].words);
            if (counts[i].numbers == counts[i].words) is_undecided = true;
        }
    }
}

cmill_status cmill_columns_pick_all(const table_preview *preview, const table_shape *shape,
                                    row_place start, column_picks *picks, cmill_error *warning,
                                    cmill_error *error) {
    column_counts *counts = calloc(shape->width, sizeof *counts);
    if (!counts) return FAIL_MEMORY(error, "a table of text");
    weigh_columns(preview, shape, start, counts);
    for (size_t i = 0; i < shape->width; i++)
        if (shape->is_numeric[i] && !shape->has_times[i]) counts[i] = (column_counts){.numbers = 1};
    const column_picks x = *picks;
    for (size_t i = 0; i < x.count; i++) counts[x.columns[i]] = (column_counts){.words = 1};
    size_t count = 0;
    for (size_t i = 0; i < shape->width; i++) {
        if (counts[i].numbers <= counts[i].words) {
            if (!warning->message[0] && (counts[i].numbers > 0 || counts[i].words == 0))
                cmill_error_format(warning,
                                   "--y all leaves out column %zu, which begins with few numbers "
                                   "or none; name it with --y if you want it",
                                   i + 1);
            continue;
        }
        if (count < CMILL_MAX_Y_COLUMNS) picks->columns[count] = i;
        count++;
    }
    free(counts);
    if (count == 0) return FAIL_INPUT(error, "it has no column of numbers but x");
    if (count > CMILL_MAX_Y_COLUMNS)
        return FAIL_INPUT(error, "it has %zu columns of numbers; choose up to %d with --y", count,
                          CMILL_MAX_Y_COLUMNS);
    memcpy(picks->columns + count, x.columns, x.count * sizeof *x.columns);
    picks->count = count + x.count;
    return CMILL_OK;
}
