/* Puts a time together from its cells, settles the order of day and month from a table's preview,
 * and notices times of day that pass midnight. */
#include "table/time_column.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/time_fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- The text of a time ---- */

typedef struct {
    char text[160];
} joined_text;

/* Tells whether a cell is the AM, the PM or the offset from UTC of the time before it. */
static bool continues_a_time(const table_layout *layout, size_t column, text_span cell) {
    bool is_afternoon;
    text_span rest = cell;
    if (cmill_take_half_of_day(&rest, &is_afternoon)) return rest.size == 0;
    if (!is_by_spaces(layout->shape.format.delimiter) || cell.size < 5 ||
        (*cell.text != '+' && *cell.text != '-') || cmill_picks_include(&layout->picks, column))
        return false;
    const char *minutes = cell.text + cell.size - 2;
    return (!memcmp(minutes, "00", 2) || !memcmp(minutes, "30", 2) || !memcmp(minutes, "45", 2)) &&
           cmill_take_zone(&rest, &(moment){0}) && rest.size == 0;
}

/* Returns the text of a time. If it lies in several cells, they are put together in `joined`. */
ALWAYS_INLINE text_span text_of(const time_reader *reader, const text_row *row, size_t pick,
                                joined_text *joined) {
    const column_picks *picks = &reader->layout->picks;
    const text_span clock = cell_at(row, picks->columns[pick]);
    text_span parts[4];
    size_t count = 0, size = 0, next = picks->columns[pick] + 1;
    if (reader->request->has_date) parts[count++] = cell_at(row, picks->columns[picks->count - 1]);
    parts[count++] = clock;
    while (count < COUNT_OF(parts) && next < row->filled && !is_digit(*row->cells[next].text) &&
           memchr(clock.text, ':', clock.size) &&
           continues_a_time(reader->layout, next, row->cells[next]))
        parts[count++] = row->cells[next++];
    if (count == 1) return clock;
    for (size_t i = 0; i < count; i++) {
        if (size + parts[i].size >= sizeof joined->text) return (text_span){clock.text, 0};
        memcpy(joined->text + size, parts[i].text, parts[i].size);
        size += parts[i].size;
        joined->text[size++] = ' ';
    }
    return (text_span){joined->text, size - 1};
}

/* ---- Reading ---- */

ALWAYS_INLINE bool read_time(const time_reader *reader, text_span text, moment *time) {
    const char *format = reader->request->time_format;
    if (format) return cmill_time_read_as(text, format, time);
    const time_reading reading = cmill_time_read_in(text, reader->date_orders, time);
    return reading.orders && !reading.is_ambiguous;
}

/* Gives the distance between two times. Returns false if they are of different kinds. */
static bool subtract(const time_reader *reader, const moment *time, const moment *origin,
                     double *value) {
    *value = (double)(time->seconds - origin->seconds) + (time->fraction - origin->fraction);
    if (reader->request->time_unit > 1) *value /= reader->request->time_unit;
    return time->kind == origin->kind;
}

/* Eight digits could be a date, but are taken for a number unless the request says otherwise. */
bool cmill_times_start(const time_reader *reader, const text_row *row, size_t pick,
                       moment *origin) {
    joined_text joined;
    const text_span text = text_of(reader, row, pick, &joined);
    if (!reader->request->time_format && !reader->request->has_date &&
        (number_form_of(text, 0) || !time_read(text, origin)))
        return false;
    read_time(reader, text, origin);
    return true;
}

bool cmill_times_read(const time_reader *reader, const text_row *row, size_t pick,
                      const moment *origin, double *value) {
    joined_text joined;
    moment time;
    return read_time(reader, text_of(reader, row, pick, &joined), &time) &&
           subtract(reader, &time, origin, value);
}

bool cmill_times_place(const time_reader *reader, text_span text, const moment *origin,
                       double *value) {
    moment time;
    if (read_time(reader, text, &time) && subtract(reader, &time, origin, value)) return true;
    const time_reading iso = cmill_time_read_in(text, ANY_ORDER, &time);
    return iso.orders && !iso.has_order && subtract(reader, &time, origin, value);
}

void cmill_times_explain(const time_reader *reader, const text_row *row, size_t pick, bool is_time,
                         cmill_error *reason) {
    joined_text joined;
    const text_span text = text_of(reader, row, pick, &joined);
    const shown_text shown = cmill_text_shown(text);
    moment time;
    if (is_time && read_time(reader, text, &time)) {
        cmill_error_format(reason,
                           "'%s' and the first time differ in having a date, an offset from UTC or "
                           "a zone; write them alike",
                           shown.text);
    } else if (reader->request->time_format) {
        cmill_error_format(reason, "'%s' does not match --time-format, or is no real time",
                           shown.text);
    } else if (is_time && cmill_time_read_in(text, reader->date_orders, &time).orders) {
        cmill_error_format(reason, "'%s' is a date that can be read two ways; give --time-format%s",
                           shown.text, cmill_time_suggest(text, reader->date_orders).text);
    } else {
        cmill_error_format(reason,
                           "'%s' is %s a time that can be read without a format; mend it, give "
                           "--time-format%s, or " CHOOSE_ROWS,
                           shown.text, is_time ? "not" : "neither a number nor",
                           cmill_time_suggest(text, ANY_ORDER).text);
    }
}

/* Times that pass midnight fall by most of a day, or turn back by more than a clock that is being
 * set right does. */
bool cmill_times_pass_midnight(const time_reader *reader, midnight_watch *watch, double x) {
    const double hour = (double)HOUR / fmax(reader->request->time_unit, 1);
    const double step = x - watch->last_x, last_step = watch->last_step;
    watch->last_x = x;
    if (step != 0) watch->last_step = step;
    return step <= -12 * hour || (step * last_step < 0 && fmax(fabs(step), fabs(last_step)) > hour);
}

/* ---- The preview ---- */

/* Rules out each order of day, month and year in which some date does not exist. Rows below the
 * last line that was chosen count too, since they are likely to be written in the same way. */
static void narrow_date_orders(time_reader *reader, row_walk walk, size_t pick) {
    walk.last_line = 0;
    while (cmill_walk_rows(&walk)) {
        joined_text joined;
        const time_reading reading = cmill_time_read_in(text_of(reader, &walk.row, pick, &joined),
                                                        reader->date_orders, &(moment){0});
        if (reading.orders) reader->date_orders = reading.orders;
        const bool is_one_left = (reader->date_orders & (reader->date_orders - 1)) == 0;
        if (!reading.has_order || is_one_left) return;
    }
}

/* Returns the format of a number that spells a date, such as 20240131 or 202401310930, or NULL. */
static const char *format_of_number(text_span cell) {
    static const char *const formats[] = {"%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"};
    if (cell.size < 8 || cell.size > 14 || cell.size % 2 || !opens_with_a_century(cell))
        return NULL;
    const char *format = formats[(cell.size - 8) / 2];
    return cmill_time_read_as(cell, format, &(moment){0}) ? format : NULL;
}

/* Tells whether a column's name suggests that this number is a date. Under "Date" any long number
 * is one. Under "Time" it must be a spreadsheet's count of days, for about 2009 to 2036. */
static bool is_named_as_date(text_span name, text_span cell) {
    const size_t digits = strspn(cell.text, "0123456789");
    if (name.size < 4 || digits < 5) return false;
    if (ascii_starts_with_ignoring_case(name.text, "date") ||
        ascii_starts_with_ignoring_case(name.text, "datum"))
        return true;
    return digits == 5 && *cell.text == '4' &&
           (cmill_names_match(name, (text_span){"time", 4}, EITHER_CASE) ||
            cmill_names_match(name, (text_span){"timestamp", 9}, EITHER_CASE));
}

/* Warns if the first x are all numbers that may be dates. As numbers, they have another unit, and
 * may jump at the end of each hour, day or month. */
static void look_for_dates_as_numbers(const time_reader *reader, row_walk walk, size_t pick,
                                      cmill_error *warning) {
    enum { ROWS_TRIED = 256 };
    const size_t column = reader->layout->picks.columns[pick];
    const char *format = NULL;
    bool is_named = false;
    for (size_t rows = 0; rows < ROWS_TRIED && cmill_walk_rows(&walk); rows++) {
        const text_span cell = cell_at(&walk.row, column);
        if (!cmill_cell_is_number(cell)) break;
        if (rows == 0 || format) format = format_of_number(cell);
        if (rows == 0 || is_named) is_named = is_named_as_date(reader->layout->names[pick], cell);
        if (!format && !is_named) return;
    }
    if (format)
        cmill_error_format(
            warning,
            "column %zu is taken as plain numbers, though they may be dates; if they "
            "are, give --time-format '%s'",
            column + 1, format);
    else if (is_named)
        cmill_error_format(warning,
                           "column %zu is taken as plain numbers, though they may be dates; a "
                           "spreadsheet's count days, and others need --time-format",
                           column + 1);
}

/* Returns the first column of a row that holds a date and no time of day, or SIZE_MAX. */
static size_t find_date(const text_row *row) {
    moment time;
    for (size_t i = 0; i < row->filled; i++)
        if (!memchr(row->cells[i].text, ':', row->cells[i].size) &&
            time_read(row->cells[i], &time) && (time.kind & TIME_HAS_DATE))
            return i;
    return SIZE_MAX;
}

static cmill_status check_other_dates(const time_reader *reader, row_walk walk, size_t pick,
                                      uint64_t first_line, cmill_error *error) {
    const text_row *row = &walk.row;
    size_t column = SIZE_MAX;
    text_span first = {0};
    while (cmill_walk_rows(&walk)) {
        if (row->line < first_line) continue;
        joined_text joined;
        moment time;
        if (!read_time(reader, text_of(reader, row, pick, &joined), &time) ||
            (time.kind & TIME_HAS_DATE))
            break;
        if (column == SIZE_MAX) {
            column = find_date(row);
            if (column == SIZE_MAX) break;
            first = row->cells[column];
        }
        const text_span date = cell_at(row, column);
        if (date.size > 0 &&
            (date.size != first.size || memcmp(date.text, first.text, date.size) != 0))
            return FAIL_INPUT(error,
                              "line %" PRIu64 ": the times of day pass midnight, since the date "
                              "changes; give --date %zu",
                              row->line, column + 1);
    }
    return CMILL_OK;
}

cmill_status cmill_times_prepare(time_reader *reader, const table_preview *preview, size_t pick,
                                 uint64_t first_line, cmill_error *warning, cmill_error *error) {
    const table_request *request = reader->request;
    const row_walk walk =
        walk_from(preview, &reader->layout->shape.format, reader->layout->top.start);
    reader->date_orders = ANY_ORDER;
    if (!request->time_format) narrow_date_orders(reader, walk, pick);
    if (request->has_date) return CMILL_OK;
    if (!request->time_format) look_for_dates_as_numbers(reader, walk, pick, warning);
    return check_other_dates(reader, walk, pick, first_line, error);
}
