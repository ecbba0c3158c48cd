/* Choosing a table's delimiter, from the last rows of its preview. */
#ifndef CMILL_TABLE_DELIMITER_H
#define CMILL_TABLE_DELIMITER_H

#include "table/preview.h"

/* Returns the likeliest delimiter, which is NO_DELIMITER if none divides the last rows. */
int cmill_delimiter_choose(const table_preview *preview);

/* Tells whether one of the last rows has two tabs together, and tabs give those rows different
 * numbers of cells. Such tabs could either align the columns or enclose empty cells. */
bool cmill_delimiter_has_uneven_tabs(const table_preview *preview);

#endif
