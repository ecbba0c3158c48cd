/* The state of an open table. table_opening.c fills it in, table_reading.c reads the run of
 * samples, and table_end.c reads whatever follows that. */
#ifndef CMILL_TABLE_TABLE_STATE_H
#define CMILL_TABLE_TABLE_STATE_H

#include "table/read_ahead.h"
#include "table/table.h"
#include "table/values.h"

struct text_table {
    text_stream text;
    table_request request;
    char *request_strings; /* holds the request's names and comment mark, in UTF-8 */
    char *name_strings;    /* holds `names` */
    const char *names[MAX_PICKS];
    powers_of_ten powers;
    table_layout layout;
    value_reader values;

    text_row row;        /* the row that is being read */
    uint64_t first_line; /* rows above this line are left out */
    uint64_t next_line;
    line_run run;   /* the rows that have been read */
    char last_byte; /* the one before the buffer's first */
    bool has_ended;
    bool is_read_ahead; /* whether the round of `ahead` is for the present window */
    bool checks_for_summary, checks_first_cell, has_warned_of_first_cell, has_warned_of_empty_row;

    uint64_t empty_line;   /* the first empty row since the last sample, or 0 */
    uint64_t missing_rows; /* how many of those stand for missing samples */
    midnight_watch midnight;

    read_ahead *ahead;  /* NULL until it is needed */
    parsed_rows parsed; /* rows that it has parsed, and that come next */

    uint64_t lines[ROWS_REMEMBERED]; /* a ring of the line numbers of the latest rows */
    text_span cells[MAX_CELLS];
};

/* Passes a warning on with the file's name before it, unless its message is empty. */
void cmill_table_warn(const text_table *table, cmill_error *warning);

/* Makes the next row that is not a comment the current row. It may be empty. *found is false at the
 * end of the text, or of the lines that were chosen. */
cmill_status cmill_table_next_row(text_table *table, bool *found, cmill_error *error);

/* Moves back to the start of the current row. */
static inline void rewind_row(text_table *table) {
    table->text.window.at = table->row.start;
    table->next_line = table->row.line;
}

/* Reads the rest of the text, after the run of samples. It fails if there is a second run, and
 * warns of other rows that might be data. */
cmill_status cmill_table_read_end(text_table *table, cmill_error *error);

#endif
