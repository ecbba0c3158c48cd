/* Reading a table's x as times. A time may lie in several cells: a date in a column of its own, the
 * time of day, and AM, PM or an offset after it. Each time is given as its distance from the first,
 * which is the column's "origin". */
#ifndef CMILL_TABLE_TIME_COLUMN_H
#define CMILL_TABLE_TIME_COLUMN_H

#include "table/layout.h"
#include "table/time_text.h"

typedef struct {
    const table_request *request;
    const table_layout *layout;
    unsigned date_orders; /* those in which every date of the preview exists */
} time_reader;

/* Sets up a reader whose first two members are set, from the x that `pick` has in the preview. It
 * fails if those are times of day, and another column has dates that change below `first_line`. It
 * writes to `warning` if they are numbers that may be dates. */
cmill_status cmill_times_prepare(time_reader *reader, const table_preview *preview, size_t pick,
                                 uint64_t first_line, cmill_error *warning, cmill_error *error);

/* Tells from the first row whether a column holds times, and if so gives its origin. */
bool cmill_times_start(const time_reader *reader, const text_row *row, size_t pick, moment *origin);

/* Reads a row's time, in the unit that was asked for. Any thread may call it. */
bool cmill_times_read(const time_reader *reader, const text_row *row, size_t pick,
                      const moment *origin, double *value);

/* Reads a limit, which is written as the column's times are, or as in ISO 8601. */
bool cmill_times_place(const time_reader *reader, text_span text, const moment *origin,
                       double *value);

/* Quotes an x that could not be read, and says why, with any --time-format that would fit it.
 * `is_time` tells whether its column holds times or numbers. */
void cmill_times_explain(const time_reader *reader, const text_row *row, size_t pick, bool is_time,
                         cmill_error *reason);

/* Follows times of day that have no date. A zeroed struct has seen only the origin. */
typedef struct {
    double last_x, last_step;
} midnight_watch;

/* Takes the next time of day, and tells whether the times seem to have passed midnight. */
bool cmill_times_pass_midnight(const time_reader *reader, midnight_watch *watch, double x);

#endif
