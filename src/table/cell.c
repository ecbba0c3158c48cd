/* The tests of whether a cell or a line looks like data. */
#include "table/cell.h"

#include "table/time_text.h"

#include <string.h>

bool cmill_cell_is_number(text_span cell) {
    if (cell_is_bracketed(cell)) cell = (text_span){cell.text + 1, cell.size - 2};
    return cell.size > 0 && (number_form_of(cell, '.') || number_form_of(cell, ','));
}

bool cmill_cell_is_value(text_span cell) {
    moment time;
    return cell.size > 0 && (cmill_cell_is_number(cell) || time_read(cell, &time));
}

bool cmill_cell_is_figures(text_span text, const char *others) {
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++) {
        if (is_digit(text.text[i]))
            has_digit = true;
        else if (!strchr(others, text.text[i]))
            return false;
    }
    return has_digit;
}

bool cmill_line_is_figures(const char *line) {
    return cmill_cell_is_figures(cmill_text_trim(rest_of_line(line)), "+-.,;|:/eEdDTZ\"' \t");
}
