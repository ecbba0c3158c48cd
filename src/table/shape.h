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
bool cmill_shape_measure(const table_preview *preview, int delimiter, text_span *scratch,
                         table_shape *shape);

/* Tells whether the cells of a row lie in the table's columns. */
bool cmill_shape_fits(const table_shape *shape, const powers_of_ten *powers, const text_row *row);

/* Gives a row that does not fit a second chance. If spaces are the delimiter, the row may have too
 * many cells only because one of them, such as New York, holds a single space. Returns true if the
 * row has the table's width when it is split with WIDE_SPACES, and then `wide` is that row.
 *
 * `row` lies in `window`. Its cells are not looked at, so `wide->cells` may be the same array. */
bool cmill_shape_split_wide(const table_shape *shape, const text_window *window,
                            const text_row *row, text_row *wide);

/* What a row has in the columns that hold numbers. */
typedef struct {
    size_t values;
    size_t units;    /* units and underlines */
    size_t failures; /* values that went wrong, such as n/a */
    size_t words;    /* any other text */
    size_t empties;
    bool opens_with_value; /* whether the first such column has a value */
} cell_counts;

cell_counts cmill_shape_count_cells(const table_shape *shape, const powers_of_ten *powers,
                                    const text_row *row);

#endif
