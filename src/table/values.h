/* Turning the picked cells of a row into numbers. */
#ifndef CMILL_TABLE_VALUES_H
#define CMILL_TABLE_VALUES_H

#include "table/time_column.h"

typedef enum { NUMBERS, TIMES, LARGE_INTEGERS } column_kind;

/* The first value in a column of x decides the column's kind. Unless that is NUMBERS, each value is
 * given as its distance from the first, which float64 can hold without losing digits. */
typedef struct {
    column_kind kind;
    moment origin;
    bool is_bracketed; /* each of its numbers stands in round brackets */
} column_state;

typedef struct {
    const table_request *request;
    const powers_of_ten *powers;
    table_layout *layout;
    size_t width;   /* the values that a row gives; a column of dates gives none of its own */
    size_t first_x; /* the values from here on are x */
    time_reader times;
    column_state columns[MAX_PICKS];
} value_reader;

/* Sets up a reader whose first three members are set, from the rows of the table's preview. It
 * writes anything that it assumes to `warning`. */
void cmill_values_prepare(value_reader *reader, const table_preview *preview, cmill_error *warning);

/* Reads a row that fits the table, and is not the first. Returns false if a cell is unusual in any
 * way. It changes nothing, so several threads may call it at once. */
bool cmill_values_read_plain(const value_reader *reader, const text_row *row, double *values);

/* Reads any row that fits the table, or says what is wrong with it. `index` counts rows from 0. */
cmill_status cmill_values_read(value_reader *reader, const text_row *row, uint64_t index,
                               double *values, cmill_error *error);

/* Gives the value that `text` would have in the first column of x, once a row has been read.
 * Where x holds times, a plain number is taken as it is. Returns false if the text is neither. */
bool cmill_values_place(const value_reader *reader, const char *text, double *value);

/* Reads all of a string as a finite number with a decimal point. */
bool cmill_number_read_string(const powers_of_ten *powers, const char *text, double *value);

#endif
