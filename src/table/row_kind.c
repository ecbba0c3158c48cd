/* Sorts rows into samples, damaged rows and other text. */
#include "table/row_kind.h"

#include "table/cell.h"
#include "table/words.h"

#include <string.h>

/* Tells whether a line begins as a number does, such as with 3, -3 or "3. */
static bool opens_with_a_digit(const char *line) {
    return is_digit(line[strspn(line, " \t\"+-.")]);
}

/* Judges a row whose cells lie in the table's columns. The first cell decides, since a word where a
 * number is due makes a setting such as "Rate,1000". */
static row_kind kind_of_fitting_row(const table_shape *shape, text_span first, cell_counts counts) {
    if (counts.values == shape->numeric_count) return ROW_OF_SAMPLES;
    if (counts.values == 0 && (counts.units > 0 || counts.words > counts.failures))
        return ROW_OF_TEXT;
    if (cmill_cell_is_value(first) || cmill_word_is_failed_value(first)) return ROW_OF_SAMPLES;
    const size_t readings = counts.values + counts.failures, words = counts.words + counts.units;
    if (shape->is_numeric[0])
        return first.size == 0 && readings > 0 && words == 0 ? ROW_DAMAGED : ROW_OF_TEXT;
    /* Where the first column holds labels, the other columns decide. */
    if (words > readings) return ROW_OF_TEXT;
    return readings > 0 && words == 0 ? ROW_OF_SAMPLES : ROW_DAMAGED;
}

/* Judges a row that has too few cells or too many. `verdict` has its counts. */
static row_kind kind_of_misfit(const table_shape *shape, text_span first,
                               const row_verdict *verdict) {
    if (cmill_cell_is_value(first) || first.size == 0)
        return 2 * verdict->values >= verdict->filled ? ROW_DAMAGED : ROW_OF_TEXT;
    if (verdict->has_figures && cmill_word_is_failed_value(first)) return ROW_DAMAGED;
    const bool has_enough =
        verdict->values >= shape->numeric_count && verdict->filled >= shape->width;
    return !shape->is_numeric[0] && has_enough ? ROW_DAMAGED : ROW_OF_TEXT;
}

row_verdict cmill_row_judge(const table_shape *shape, const text_window *window,
                            const text_row *row) {
    const text_span first = row->cells[0];
    row_verdict verdict = {.has_figures = opens_with_a_digit(row->start),
                           .filled = count_filled_cells(row)};
    for (size_t i = 0; i < row->filled; i++)
        if (cmill_cell_is_value(row->cells[i])) verdict.values++;
    text_row fitted = *row;
    verdict.fits = cmill_shape_fit_row(shape, window, &fitted);
    if (!verdict.fits) {
        verdict.kind = kind_of_misfit(shape, first, &verdict);
        return verdict;
    }
    const cell_counts counts = cmill_shape_count_cells(shape, &fitted);
    verdict.kind = kind_of_fitting_row(shape, first, counts);
    verdict.is_complete =
        counts.values == shape->numeric_count && (!shape->opens_empty || first.size == 0);
    verdict.has_figures |= verdict.is_complete;
    return verdict;
}

void cmill_other_runs_note(other_runs *runs, const row_verdict *row, uint64_t line) {
    if (row->kind != ROW_DAMAGED || row->fits || row->values < 2) {
        runs->current = (line_run){0};
        return;
    }
    extend_run(&runs->current, line);
    if (runs->current.rows > runs->longest.rows) runs->longest = runs->current;
}
