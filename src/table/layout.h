/* How a table of text is written, as its first MiB shows: the delimiter, the columns, the header,
 * where the data begin and the decimal mark. Whatever could be read two ways is an error. */
#ifndef CMILL_TABLE_LAYOUT_H
#define CMILL_TABLE_LAYOUT_H

#include "table/column_name.h"
#include "table/number_text.h"
#include "table/row.h"

enum { MAX_PICKS = 256, MAX_VOTERS = 5 };

typedef struct {
    const char *columns[MAX_PICKS]; /* names or numbers */
    size_t column_count;            /* if 0, the table must have one column, or `whole_width` */
    size_t whole_width;
    size_t x_count; /* this many of the last columns are x, and may hold times */

    const char *encoding; /* NULL for UTF-8, UTF-16 or Windows-1252 */

    /* Each of these is found from the text if it is 0. */
    int delimiter;
    char decimal;
    const char *comment;
    uint64_t first_line, last_line;

    cmill_warning_fn warn; /* may be NULL */
    void *warn_user;
} table_request;

enum { NOTE_OF_TITLE, NOTE_OF_UNITS, NOTE_OF_COMMA, NOTE_OF_POINT, NOTE_COUNT };

typedef struct {
    const table_request *request;
    powers_of_ten powers;
    text_window sample;
    text_row row; /* the one in hand */

    /* The last rows of numbers, the very last first. Titles are far from them. */
    const char *voters[MAX_VOTERS];
    size_t voter_count;

    row_format format;
    size_t width;       /* the columns that have a name or a value */
    size_t usual_count; /* of cells, empty ones at the end included */
    size_t numeric_count;
    size_t min_count; /* up to the last column of numbers */
    uint8_t is_numeric[MAX_CELLS];
    bool ends_in_words; /* which may have spaces between them */

    uint64_t header_line; /* 0 if there is none */
    bool lacks_a_name;
    size_t picks[MAX_PICKS], pick_count;
    const char *data_start;
    uint64_t data_line;

    char decimal;                  /* 0 while no number has shown it */
    bool trusts_point;             /* in 1.234, until then */
    bool has_groups;               /* of thousands, beyond doubt */
    cmill_error notes[NOTE_COUNT]; /* warnings; empty if there is nothing to say */
} table_layout;

/* The request, powers, sample and room for a row's cells are set. */
cmill_status cmill_layout_settle(table_layout *layout, cmill_error *error);

/* ---- table_shape.c: the delimiter and the columns ---- */

/* The end of the sample, if it has no such line. */
const char *cmill_shape_start_of_line(const text_window *sample, uint64_t number);

cmill_status cmill_shape_find_voters(table_layout *layout, cmill_error *error);
int cmill_shape_choose_delimiter(table_layout *layout);
bool cmill_shape_has_uneven_tabs(table_layout *layout);

/* False, changing nothing that matters, if the delimiter does not divide the voters. */
bool cmill_shape_measure(table_layout *layout, int delimiter);

/* Splits the line at `start`, which lies in `window`, into the row in hand. */
bool cmill_shape_split(table_layout *layout, text_window window, const char *start, int delimiter);

/* A number with either mark, or a time. */
bool cmill_shape_is_value(const table_layout *layout, text_span cell);

/* Whether the line has digits, and nothing else but what numbers, times and delimiters use. */
bool cmill_shape_is_all_figures(const char *line);

/* Whether the cells of the row in hand are in the table's columns. It may split the row again. */
bool cmill_shape_fits(table_layout *layout, const text_window *window);

static inline text_span cell_at(const text_row *row, size_t column) {
    return column < row->count ? row->cells[column] : (text_span){row->start, 0};
}

/* ---- table_columns.c: names and choices ---- */

typedef struct {
    const char *start, *next; /* `start` is NULL if there is no such row */
    uint64_t line, next_line;
    bool is_comment;
} row_place;

/* Splits a row as a header, and tells whether it has the table's width. */
bool cmill_columns_split_header(table_layout *layout, row_place place);

/* Whether any column is asked for by what cannot be its number. */
bool cmill_columns_are_named(const table_layout *layout);

/* Whether some are, and the row has all their names. Leaves their columns in `found`. */
bool cmill_columns_find_names(table_layout *layout, row_place place, size_t found[MAX_PICKS]);

/* Sets the picks, by the header if the layout has one. */
cmill_status cmill_columns_pick(table_layout *layout, row_place header, cmill_error *error);

/* ---- table_header.c: what stands above the data ---- */

/* Picks the columns and finds the first row of data. */
cmill_status cmill_header_settle(table_layout *layout, cmill_error *error);

/* ---- table_decimal.c: the decimal mark ---- */

void cmill_decimal_settle(table_layout *layout);

/* The mark that this cell proves, or 0. */
char cmill_decimal_mark_of(const table_layout *layout, text_span cell);

#endif
