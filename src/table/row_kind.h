/* The one rule by which a table is found among other text. Each row is compared with the table's
 * shape, and the data are the "run" of rows that have it. Comments and empty rows do not end a run.
 */
#ifndef CMILL_TABLE_ROW_KIND_H
#define CMILL_TABLE_ROW_KIND_H

#include "table/shape.h"

typedef enum {
    ROW_OF_TEXT,   /* a title, a setting, a header, units or closing words */
    ROW_DAMAGED,   /* it begins or looks like a row of samples, but lacks the shape */
    ROW_OF_SAMPLES /* it has the shape, though some of its cells may be bad */
} row_kind;

typedef struct {
    row_kind kind;
    bool fits;        /* its cells lie in the table's columns */
    bool is_complete; /* it also has a value in each column that should have one */
    bool has_figures; /* it is complete or begins with a number, so a reader might call it data */
    size_t filled;    /* how many of its cells are not empty */
    size_t values;    /* how many are values, in whichever column */
} row_verdict;

/* Judges a row that is not empty and lies in `window`. The row's cells serve as scratch. */
row_verdict cmill_row_judge(const table_shape *shape, const text_window *window,
                            const text_row *row);

/* The lines of a run. A zeroed struct is no run. */
typedef struct {
    uint64_t first, last, rows;
} line_run;

static inline void extend_run(line_run *run, uint64_t line) {
    if (run->rows == 0) run->first = line;
    run->last = line;
    run->rows++;
}

/* Follows the runs of numbers that have another shape than the table's. */
typedef struct {
    line_run current, longest;
} other_runs;

/* Takes the next row outside the data. */
void cmill_other_runs_note(other_runs *runs, const row_verdict *row, uint64_t line);

#endif
