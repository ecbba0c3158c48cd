/* Measures a table's shape from the last rows of its preview, and compares other rows with it. */
#include "table/shape.h"

#include "base/util.h"
#include "table/cell.h"
#include "table/words.h"

#include <string.h>

/* ---- Measuring ---- */

/* Returns the median of a few values. If two are in the middle, it is the larger. */
static size_t median(const size_t *values, size_t count) {
    for (size_t i = 0;; i++) {
        size_t below = 0, at_most = 0;
        for (size_t j = 0; j < count; j++) {
            if (values[j] < values[i]) below++;
            if (values[j] <= values[i]) at_most++;
        }
        if (below <= count / 2 && at_most > count / 2) return values[i];
    }
}

/* Marks each column that has a value in at least half of the rows. */
static void find_numeric_columns(const table_preview *preview, const char *const *rows,
                                 size_t row_count, table_shape *shape) {
    uint8_t *value_counts = shape->is_numeric;
    memset(value_counts, 0, sizeof shape->is_numeric);
    memset(shape->has_times, true, shape->width);
    shape->opens_empty = true;
    text_row row;
    for (size_t each = 0; each < row_count; each++) {
        cmill_preview_split(preview, rows[each], shape->format.delimiter, &row);
        if (cell_at(&row, 0).size > 0) shape->opens_empty = false;
        for (size_t i = 0; i < shape->width; i++) {
            if (!cmill_cell_is_value(cell_at(&row, i))) continue;
            value_counts[i]++;
            if (cmill_cell_is_number(row.cells[i])) shape->has_times[i] = false;
        }
    }
    shape->numeric_count = shape->numeric_end = 0;
    for (size_t i = 0; i < shape->width; i++) {
        shape->is_numeric[i] = 2 * (size_t)value_counts[i] >= row_count;
        if (!shape->is_numeric[i]) continue;
        shape->numeric_count++;
        shape->numeric_end = i + 1;
    }
}

bool cmill_shape_measure(const table_preview *preview, int delimiter, table_shape *shape) {
    const char *rows[MAX_LAST_ROWS];
    size_t counts[MAX_LAST_ROWS], filled[MAX_LAST_ROWS], row_count = 0;
    /* A delimiter that the user gave is accepted even if the table has only one column. */
    const bool is_given = delimiter == preview->request->delimiter;
    text_row row;
    for (size_t i = 0; i < preview->last_row_count; i++) {
        const char *start = preview->last_rows[i];
        bool has_values = cmill_preview_split_values(preview, start, delimiter, &row);
        if (!has_values && is_given)
            has_values = cmill_preview_split_values(preview, start, NO_DELIMITER, &row);
        if (!has_values) continue;
        rows[row_count] = start;
        counts[row_count] = row.count;
        filled[row_count] = row.filled;
        row_count++;
    }
    if (row_count == 0) return false;

    cmill_row_format_make(&shape->format, delimiter, preview->request->comment);
    shape->usual_count = median(counts, row_count);
    shape->width = median(is_by_spaces(delimiter) ? counts : filled, row_count);
    find_numeric_columns(preview, rows, row_count, shape);
    shape->ends_in_words = is_by_spaces(delimiter) && shape->numeric_count == shape->numeric_end &&
                           shape->numeric_count < shape->width;
    return true;
}

/* ---- Comparing a row with the shape ---- */

/* Tells whether a row that is too short or too long has its numbers where they belong. If so, no
 * cell before them has been lost or split. */
static bool has_numbers_in_place(const table_shape *shape, const text_row *row) {
    if (row->count < shape->numeric_end) return false;
    for (size_t i = 0; i < shape->numeric_end; i++)
        if (shape->is_numeric[i] && row->cells[i].size > 0 && !cmill_cell_is_value(row->cells[i]))
            return false;
    return true;
}

bool cmill_shape_fits(const table_shape *shape, const text_row *row) {
    const int delimiter = shape->format.delimiter;
    /* If there is a cell too many and a number follows the last one that is due, then a comma has
     * split a number in two. */
    if (is_by_character(delimiter) && row->count > max_u64(shape->usual_count, shape->width) &&
        row->filled > shape->numeric_end && cmill_cell_is_value(row->cells[shape->numeric_end]))
        return false;
    if (row->count >= shape->width && row->filled <= shape->width) return true;
    if (shape->ends_in_words) return has_numbers_in_place(shape, row);
    if (is_by_spaces(delimiter))
        return row->count < shape->width && has_numbers_in_place(shape, row);
    /* Cells that are usually empty may hold a note, but not a value. */
    if (row->filled > shape->usual_count && row->filled > shape->width) return false;
    for (size_t i = shape->width; i < row->filled; i++)
        if (cmill_cell_is_value(row->cells[i])) return false;
    return has_numbers_in_place(shape, row);
}

bool cmill_shape_fit_row(const table_shape *shape, const text_window *window, text_row *row) {
    if (cmill_shape_fits(shape, row)) return true;
    if (!is_by_spaces(shape->format.delimiter) || shape->ends_in_words || row->count < shape->width)
        return false;
    text_row wide = *row;
    const row_outcome outcome =
        cmill_row_split_at(window, row->start, WIDE_SPACES, shape->format.comment, &wide);
    if (outcome != ROW_SPLIT || wide.count != shape->width) return false;
    *row = wide;
    return true;
}

static bool is_a_dash(text_span cell) {
    return cell.size == 1 && *cell.text == '-';
}

cell_counts cmill_shape_count_cells(const table_shape *shape, const text_row *row) {
    cell_counts counts = {0};
    /* A dash stands for no unit in a row that begins with one, and elsewhere for no sample. */
    const bool opens_with_dash = shape->width > 1 && is_a_dash(cell_at(row, 0));
    bool is_first = true;
    for (size_t i = 0; i < min_u64(shape->numeric_end, row->filled); i++) {
        if (!shape->is_numeric[i]) continue;
        const text_span cell = cell_at(row, i);
        if (shape->has_times[i] ? cmill_cell_is_value(cell) : cmill_cell_is_number(cell))
            counts.values++;
        else if (cmill_word_is_unit(cell) || (opens_with_dash && is_a_dash(cell)))
            counts.units++;
        else if (cmill_word_is_failed_value(cell) && !cmill_cell_is_value(cell))
            counts.failures++;
        else if (cell.size > 0)
            counts.words++;
        if (is_first) counts.opens_with_value = counts.values > 0;
        is_first = false;
    }
    counts.empties =
        shape->numeric_count - counts.values - counts.units - counts.failures - counts.words;
    return counts;
}
