/* Tells whether a cell or a line looks like data, before the table's decimal mark is known. */
#ifndef CMILL_TABLE_CELL_H
#define CMILL_TABLE_CELL_H

#include "table/number_text.h"

/* Tells whether a cell is a "value": a number with either decimal mark, or a time. */
bool cmill_cell_is_value(const powers_of_ten *powers, text_span cell);

/* Tells whether the text has a digit, and besides digits has only characters from `others`. */
bool cmill_cell_is_figures(text_span text, const char *others);

/* Tells whether a line has a digit, and has nothing but what numbers, times and delimiters use. */
bool cmill_line_is_figures(const char *line);

#endif
