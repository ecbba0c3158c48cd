/* Reads the rows of a preview until they show the decimal mark, and whether thousands are set off.
 */
#include "table/decimal.h"

#include "base/error.h"
#include "table/column_name.h"

#include <inttypes.h>
#include <string.h>

char cmill_decimal_mark_of(text_span cell) {
    const number_form point = number_form_of(cell, '.');
    const number_form comma = number_form_of(cell, ',');
    if (point == A_NUMBER && comma == NOT_A_NUMBER) return '.';
    return comma == A_NUMBER && point == NOT_A_NUMBER ? ',' : 0;
}

/* What a column has held while no mark was proved. */
typedef struct {
    bool has_whole_number;  /* such as 950 */
    bool has_trailing_zero; /* after a point, as in 1.250 */
    text_span first_point;  /* the first number such as 1.234 */
    uint64_t line;          /* the line of that number, or 0 if there has been none */
} column_hints;

static bool has(text_span cell, char c) {
    return memchr(cell.text, c, cell.size);
}

/* Tells whether a cell has a character that sets off thousands where the mark is `mark`. */
static bool has_group_mark(text_span cell, char mark) {
    return mark == '.' ? has(cell, ',') : has(cell, '.') || has(cell, ' ');
}

static void look_for_proof(text_span cell, decimal_style *style) {
    if (style->mark && !has_group_mark(cell, style->mark)) return;
    const char proved = cmill_decimal_mark_of(cell);
    if (!style->mark) style->mark = proved;
    if (proved && proved == style->mark && has_group_mark(cell, proved)) style->has_groups = true;
}

static void look_for_hints(text_span cell, uint64_t line, column_hints *hints) {
    if (number_form_of(cell, ',') == NOT_A_NUMBER) return;
    const char last = cell.text[cell.size - 1];
    if (!has(cell, '.')) {
        if (is_digit(last)) hints->has_whole_number = true;
        return;
    }
    if (last == '0') hints->has_trailing_zero = true;
    if (hints->line) return;
    hints->first_point = cell;
    hints->line = line;
}

/* Casts doubt on the point in a column that has both 950 and 1.234. If it also has 1.250, the point
 * is not trusted at all: a program that pads fractions with zeros writes no whole numbers, but one
 * that sets off thousands does. */
static void weigh_hints(const column_hints *hints, decimal_style *style) {
    if (!hints->has_whole_number || !hints->line) return;
    if (hints->has_trailing_zero) style->trusts_point = false;
    cmill_error_format(&style->warning,
                       "line %" PRIu64 ": '%s' is taken as a fraction; give --decimal comma if the "
                       "point sets off thousands, or --decimal point",
                       hints->line, cmill_text_shown(hints->first_point).text);
}

/* Returns the first mark that any column of numbers proves in this row, or 0. */
static char mark_in_any_column(const table_shape *shape, const text_row *row) {
    char mark = 0;
    for (size_t i = 0; !mark && i < row->filled; i++)
        if (shape->is_numeric[i]) mark = cmill_decimal_mark_of(row->cells[i]);
    return mark;
}

void cmill_decimal_find(const table_preview *preview, const table_shape *shape,
                        const column_picks *picks, row_place start, decimal_style *style) {
    const table_request *request = preview->request;
    const int delimiter = shape->format.delimiter;
    /* Semicolons are the custom where the decimal mark is a comma. */
    *style = (decimal_style){.mark = request->decimal,
                             .trusts_point = delimiter != ';',
                             .has_groups = request->decimal != 0};

    const size_t size = (size_t)(preview->text.end - start.start);
    /* Where commas are the delimiter, only a cell in quotes can hold one. */
    const bool may_have_commas = memchr(start.start, delimiter == ',' ? '"' : ',', size);
    const bool has_marks = may_have_commas || memchr(start.start, '.', size);
    if (!style->mark && delimiter == ',' && !may_have_commas) style->mark = '.';

    column_hints hints[MAX_PICKS] = {0};
    char mark_elsewhere = 0;
    row_walk walk = walk_from(preview, &shape->format, start);
    /* Nothing is left to learn once thousands are proved, or the mark is where there is no comma.
     */
    while (has_marks && !style->has_groups && (!style->mark || may_have_commas) &&
           cmill_walk_rows(&walk)) {
        for (size_t i = 0; i < picks->count; i++) {
            const text_span cell = cell_at(&walk.row, picks->columns[i]);
            look_for_proof(cell, style);
            if (!style->mark) look_for_hints(cell, walk.row.line, &hints[i]);
        }
        if (!style->mark && !mark_elsewhere) mark_elsewhere = mark_in_any_column(shape, &walk.row);
    }
    if (!style->mark) style->mark = mark_elsewhere;
    if (style->mark) return;

    if (delimiter != ',')
        for (size_t i = 0; i < picks->count; i++) weigh_hints(&hints[i], style);
    /* If the point is not trusted, reading such a number is an error, which says all that is
     * needed. */
    if (!style->trusts_point) style->warning.message[0] = '\0';
    /* A single column with no comma in the preview gets the point. A line such as 4,5 further down
     * would more likely be a row of two cells than a fraction. */
    if (delimiter == NO_DELIMITER && !may_have_commas && style->trusts_point) style->mark = '.';
}
