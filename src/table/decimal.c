/* The decimal mark of a table. The first number that proves one decides, and the columns that are
 * needed come first. */
#include "base/error.h"
#include "table/layout.h"

#include <inttypes.h>
#include <string.h>

char cmill_decimal_mark_of(const table_layout *layout, text_span cell) {
    double value;
    const number_form point = cmill_number_read(&layout->powers, cell, '.', &value);
    const number_form comma = cmill_number_read(&layout->powers, cell, ',', &value);
    if (point == A_NUMBER && comma == NOT_A_NUMBER) return '.';
    return comma == A_NUMBER && point == NOT_A_NUMBER ? ',' : 0;
}

/* What a column holds while no mark is proved. */
typedef struct {
    bool has_whole_number, has_padded_point; /* such as 950, and 1.250 */
    text_span pointed;                       /* the first such as 1.234 */
    uint64_t line;
} column_hints;

static bool has(text_span cell, char c) {
    return memchr(cell.text, c, cell.size);
}

static bool has_group_mark(text_span cell, char decimal) {
    return decimal == '.' ? has(cell, ',') : has(cell, '.') || has(cell, ' ');
}

static void look_at_cell(table_layout *layout, text_span cell, column_hints *hints) {
    if (layout->decimal && !has_group_mark(cell, layout->decimal)) return;
    const char mark = cmill_decimal_mark_of(layout, cell);
    if (!layout->decimal) layout->decimal = mark;
    layout->has_groups |= mark && mark == layout->decimal && has_group_mark(cell, mark);
    double value;
    if (layout->decimal || !cmill_number_read(&layout->powers, cell, ',', &value)) return;
    hints->has_whole_number |= !has(cell, '.') && is_digit(cell.text[cell.size - 1]);
    if (!has(cell, '.')) return;
    hints->has_padded_point |= cell.text[cell.size - 1] == '0';
    if (!hints->line) hints->pointed = cell, hints->line = layout->row.line;
}

/* A program that pads fractions writes no whole numbers, but one that sets off thousands does. */
static void weigh_hints(table_layout *layout, const column_hints *hints) {
    if (!hints->has_whole_number || !hints->line || layout->format.delimiter == ',') return;
    layout->trusts_point &= !hints->has_padded_point;
    cmill_error_format(&layout->notes[NOTE_OF_POINT],
                       "line %" PRIu64 ": '%s' is taken as a fraction; give --decimal comma if the "
                       "point sets off thousands, or --decimal point",
                       hints->line, cmill_text_shown(hints->pointed).text);
}

static char mark_in_any_column(const table_layout *layout) {
    char mark = 0;
    for (size_t i = 0; !mark && i < layout->row.filled; i++)
        if (layout->is_numeric[i]) mark = cmill_decimal_mark_of(layout, layout->row.cells[i]);
    return mark;
}

void cmill_decimal_settle(table_layout *layout) {
    const int delimiter = layout->format.delimiter;
    const uint64_t last_line = layout->request->last_line;
    layout->decimal = layout->request->decimal;
    layout->has_groups = layout->decimal != 0;
    layout->trusts_point = delimiter != ';';
    text_window window = layout->sample;
    window.at = layout->data_start;
    const bool may_have_commas =
        memchr(window.at, delimiter == ',' ? '"' : ',', (size_t)(window.end - window.at));
    if (!layout->decimal && delimiter == ',' && !may_have_commas) layout->decimal = '.';

    column_hints hints[MAX_PICKS] = {0};
    char elsewhere = 0;
    for (uint64_t line = layout->data_line; !layout->has_groups &&
                                            (may_have_commas || !layout->decimal) &&
                                            (!last_line || line <= last_line);) {
        const row_outcome outcome = cmill_row_next(&layout->format, &window, &line, &layout->row);
        if (outcome > ROW_IS_COMMENT) break;
        if (outcome == ROW_IS_COMMENT) continue;
        for (size_t i = 0; i < layout->pick_count; i++)
            look_at_cell(layout, cell_at(&layout->row, layout->picks[i]), &hints[i]);
        if (!layout->decimal && !elsewhere) elsewhere = mark_in_any_column(layout);
    }
    if (!layout->decimal) layout->decimal = elsewhere;
    if (layout->decimal) return;
    for (size_t i = 0; i < layout->pick_count; i++) weigh_hints(layout, &hints[i]);
    if (!layout->trusts_point) layout->notes[NOTE_OF_POINT].message[0] = '\0';
    /* Further down a single column, 4,5 would more likely be a row of two. */
    if (delimiter == NO_DELIMITER && !may_have_commas && layout->trusts_point)
        layout->decimal = '.';
}
