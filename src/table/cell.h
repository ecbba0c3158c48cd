/* Tells whether a cell or a line looks like data, before the table's decimal mark is known. */
#ifndef CMILL_TABLE_CELL_H
#define CMILL_TABLE_CELL_H

#include "table/number_text.h"

static inline bool cell_is_bracketed(text_span cell) {
    return cell.size > 2 && cell.text[0] == '(' && cell.text[cell.size - 1] == ')';
}

/* Tells whether a cell is a number with either decimal mark. It may stand in round brackets. */
bool cmill_cell_is_number(text_span cell);

/* Tells whether a cell is a "value": such a number, or a time. */
bool cmill_cell_is_value(text_span cell);

/* Tells whether the text has a digit, and besides digits has only characters from `others`. */
bool cmill_cell_is_figures(text_span text, const char *others);

/* Tells whether a line has a digit, and has nothing but what numbers, times and delimiters use. */
bool cmill_line_is_figures(const char *line);

#endif
