/* The shape of a table is how its rows split into columns, and which of the columns hold numbers.
 */
#ifndef CMILL_TABLE_SHAPE_H
#define CMILL_TABLE_SHAPE_H

#include "table/preview.h"

typedef struct {
    row_format format;
    size_t width;       /* the number of columns that have a name or a value */
    size_t usual_count; /* the cells of a typical row, including any empty ones at its end */

    uint8_t is_numeric[MAX_CELLS]; /* 1 for each column that holds values */
    size_t numeric_count;          /* how many do */
    size_t numeric_end;            /* the index after the last that does */
    bool has_times[MAX_CELLS];     /* which of them hold only times */
    bool opens_empty;              /* whether the first column is empty */

    /* Spaces are the delimiter, and the numbers are followed by text that may have spaces in it. */
    bool ends_in_words;
} table_shape;

/* Measures the shape that the preview's last rows have under `delimiter`. Returns false, and leaves
 * `shape` alone, if the delimiter splits none of them. */
bool cmill_shape_measure(const table_preview *preview, int delimiter, table_shape *shape);

/* Tells whether the cells of a row lie in the table's columns. */
bool cmill_shape_fits(const table_shape *shape, const text_row *row);

/* Does the same for a row that lies in `window`, but gives it a second chance. If spaces are the
 * delimiter, it may have too many cells only because one of them, such as New York, holds a single
 * space. So it is split again with WIDE_SPACES. If it still does not fit, its cells are lost. */
bool cmill_shape_fit_row(const table_shape *shape, const text_window *window, text_row *row);

/* What a row has in the columns that hold numbers. */
typedef struct {
    size_t values;
    size_t units;    /* units and underlines */
    size_t failures; /* values that went wrong, such as n/a */
    size_t words;    /* any other text */
    size_t empties;
    bool opens_with_value; /* whether the first such column has a value */
} cell_counts;

cell_counts cmill_shape_count_cells(const table_shape *shape, const text_row *row);

#endif
