/* Reads cells as numbers, times and missing samples, and explains those that are none of these. */
#include "table/values.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/time_fields.h"
#include "table/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GIVE_FORMAT "give --time-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'"

static text_span picked_cell(const value_reader *reader, const text_row *row, size_t pick) {
    return cell_at(row, reader->layout->picks.columns[pick]);
}

/* ---- Times and large integers ---- */

typedef struct {
    char text[160];
} joined_text;

/* Tells whether a cell is the AM, the PM or the offset from UTC of the time before it. */
static bool continues_a_time(const value_reader *reader, size_t column, text_span cell) {
    bool is_afternoon;
    text_span rest = cell;
    if (cmill_take_half_of_day(&rest, &is_afternoon)) return rest.size == 0;
    const column_picks *picks = &reader->layout->picks;
    for (size_t i = 0; i < picks->count; i++)
        if (picks->columns[i] == column) return false;
    if (!is_by_spaces(reader->layout->shape.format.delimiter) || cell.size < 5 ||
        (*cell.text != '+' && *cell.text != '-'))
        return false;
    const char *minutes = cell.text + cell.size - 2;
    return (!memcmp(minutes, "00", 2) || !memcmp(minutes, "30", 2) || !memcmp(minutes, "45", 2)) &&
           cmill_take_zone(&rest, &(moment){0}) && rest.size == 0;
}

/* Returns the text of a time. If it lies in several cells, they are put together in `joined`. */
static text_span time_text_of(const value_reader *reader, const text_row *row, size_t pick,
                              joined_text *joined) {
    const text_span clock = picked_cell(reader, row, pick);
    text_span parts[4];
    size_t count = 0, size = 0, next = reader->layout->picks.columns[pick] + 1;
    if (reader->request->has_date) parts[count++] = picked_cell(reader, row, reader->width);
    parts[count++] = clock;
    while (count < COUNT_OF(parts) && next < row->filled && !is_digit(*row->cells[next].text) &&
           memchr(clock.text, ':', clock.size) && continues_a_time(reader, next, row->cells[next]))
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

static bool read_time(const value_reader *reader, text_span text, moment *time) {
    const char *format = reader->request->time_format;
    if (format) return cmill_time_read_as(text, format, time);
    const time_reading reading = cmill_time_read_in(text, reader->date_orders, time);
    return reading.orders && !reading.is_ambiguous;
}

static double time_since(const value_reader *reader, moment origin, moment time) {
    const double seconds =
        (double)(time.seconds - origin.seconds) + (time.fraction - origin.fraction);
    return reader->request->time_unit > 1 ? seconds / reader->request->time_unit : seconds;
}

/* Reads a whole number. Returns false if the cell is anything else, or does not fit in 64 bits. */
static bool read_integer(text_span cell, int64_t *integer) {
    const char *at = cell.text, *end = at + cell.size;
    if (at < end && *at == '+') at++;
    const bool negative = at < end && *at == '-';
    if (negative) at++;
    *integer = 0;
    if (at == end) return false;
    for (; at < end; at++) {
        if (!is_digit(*at)) return false;
        if (__builtin_mul_overflow(*integer, 10, integer)) return false;
        if (__builtin_add_overflow(*integer, *at - '0', integer)) return false;
    }
    if (negative) *integer = -*integer;
    return true;
}

static bool read_integer_distance(text_span text, int64_t origin, double *value) {
    int64_t integer, distance;
    if (!read_integer(text, &integer) || __builtin_sub_overflow(integer, origin, &distance))
        return false;
    *value = (double)distance;
    return true;
}

static void classify_column(value_reader *reader, const text_row *row, size_t pick) {
    column_state *column = &reader->columns[pick];
    joined_text joined;
    const text_span first = time_text_of(reader, row, pick, &joined);
    if (reader->request->time_format || reader->request->has_date) {
        column->kind = TIMES;
    } else if (read_integer(first, &column->origin.seconds)) {
        column->kind = llabs(column->origin.seconds) >> 52 ? LARGE_INTEGERS : NUMBERS;
    } else {
        column->kind = time_read(first, &column->origin) ? TIMES : NUMBERS;
    }
    if (column->kind == TIMES) read_time(reader, first, &column->origin);
}

/* ---- Plain cells ---- */

/* Reads a time, a large integer or a missing sample. */
NEVER_INLINE bool read_other_cell(const value_reader *reader, const text_row *row, size_t pick,
                                  double *value) {
    const column_state *column = &reader->columns[pick];
    const text_span cell = picked_cell(reader, row, pick);
    if (column->kind == LARGE_INTEGERS)
        return read_integer_distance(cell, column->origin.seconds, value);
    if (column->kind == NUMBERS) {
        *value = NAN;
        return reader->request->allows_missing && pick < reader->first_x &&
               cmill_word_is_missing(cell);
    }
    joined_text joined;
    moment time;
    if (!read_time(reader, time_text_of(reader, row, pick, &joined), &time)) return false;
    *value = time_since(reader, column->origin, time);
    return time.kind == column->origin.kind;
}

ALWAYS_INLINE bool read_plain_cell(const value_reader *reader, const text_row *row, size_t pick,
                                   double *value) {
    return (reader->columns[pick].kind == NUMBERS &&
            cmill_number_read(reader->powers, picked_cell(reader, row, pick),
                              reader->layout->decimal.mark, value) == A_NUMBER) ||
           read_other_cell(reader, row, pick, value);
}

bool cmill_values_read_plain(const value_reader *reader, const text_row *row, double *values) {
    for (size_t i = 0; i < reader->width; i++)
        if (!read_plain_cell(reader, row, i, &values[i])) return false;
    return true;
}

/* ---- Unusual cells ---- */

/* Says why a cell cannot be read as a time, and what to do about it. */
static const char *describe_bad_time(const value_reader *reader, text_span text) {
    moment time;
    if (read_time(reader, text, &time))
        return "and the first time differ in having a date, an offset from UTC or a zone; write "
               "them alike";
    if (reader->request->time_format) return "does not match --time-format, or is no real time";
    if (time_read(text, &time)) return "is a date that can be read two ways; " GIVE_FORMAT;
    return "is not a time that can be read without a format; mend it, or " GIVE_FORMAT;
}

/* Says why a cell cannot be read as a number, and what to do about it. */
static const char *describe_bad_number(const value_reader *reader, text_span cell, bool is_x) {
    if (is_x && cell.size == 0) return "is empty; fill it in, or delete the row";
    if (cell.size == 0) return "is empty; give --missing bridge or --missing omit, or fill it in";
    if (!is_x && cmill_word_is_missing(cell))
        return "is not a number; give --missing bridge or --missing omit, or mend it";
    if (cell_is_bracketed(cell))
        return "has brackets, which may stand for a minus; write the column's numbers alike";
    const char proved = cmill_decimal_mark_of(reader->powers, cell);
    if (proved == ',')
        return "has a decimal comma, but the mark here is a point; mend it, or give --decimal";
    if (proved == '.')
        return "has a decimal point, but the mark here is a comma; mend it, or give --decimal";
    if (cmill_cell_is_number(reader->powers, cell)) {
        if (memchr(cell.text, ' ', cell.size))
            return "has a space in it; give --decimal comma if that sets off thousands";
        if (memchr(cell.text, '.', cell.size))
            return "can be read two ways; give --decimal point if that is a decimal point, or "
                   "--decimal comma if it sets off thousands";
        return "can be read two ways; give --decimal comma if that is a decimal comma, or "
               "--decimal point if it sets off thousands";
    }
    if (cmill_cell_is_value(reader->powers, cell))
        return "is a time, which only a column of times in --x can hold";
    if (is_x)
        return "is neither a number nor a time such as 2024-01-31T09:30:00; mend it, give "
               "--time-format, or " CHOOSE_ROWS;
    return "is not a number; mend it, or " CHOOSE_ROWS;
}

/* Reads a cell that is not a plain number with the decimal mark found so far. It may have brackets
 * or thousands set off, or be the first number to show the mark. */
static bool read_unusual_number(value_reader *reader, text_span cell, size_t pick, double *value) {
    const column_state *column = &reader->columns[pick];
    decimal_style *decimal = &reader->layout->decimal;
    if (column->is_bracketed && cell_is_bracketed(cell))
        cell = (text_span){cell.text + 1, cell.size - 2};
    if (!decimal->mark) decimal->mark = cmill_decimal_mark_of(reader->powers, cell);
    if (!decimal->mark && decimal->trusts_point && memchr(cell.text, '.', cell.size))
        decimal->mark = '.';
    const number_form form = cmill_number_read(reader->powers, cell, decimal->mark, value);
    if (form && column->kind == LARGE_INTEGERS) *value -= (double)column->origin.seconds;
    return form == A_NUMBER || (form == A_NUMBER_IF_GROUPED && decimal->has_groups);
}

cmill_status cmill_values_read(value_reader *reader, const text_row *row, uint64_t index,
                               double *values, cmill_error *error) {
    for (size_t i = 0; i < reader->width; i++) {
        if (index == 0 && i >= reader->first_x) classify_column(reader, row, i);
        if (read_plain_cell(reader, row, i, &values[i])) continue;
        const bool is_time = reader->columns[i].kind == TIMES;
        joined_text joined;
        const text_span cell =
            is_time ? time_text_of(reader, row, i, &joined) : picked_cell(reader, row, i);
        if (!is_time && read_unusual_number(reader, cell, i, &values[i])) continue;
        return FAIL_ROW(error, index, "line %" PRIu64 ", column %zu: '%s' %s", row->line,
                        reader->layout->picks.columns[i] + 1, cmill_text_shown(cell).text,
                        is_time ? describe_bad_time(reader, cell)
                                : describe_bad_number(reader, cell, i >= reader->first_x));
    }
    return CMILL_OK;
}

/* ---- Setting up ---- */

/* Rules out each order of day, month and year in which some date of the row does not exist. Returns
 * whether later rows could tell more. */
static bool narrow_date_orders(value_reader *reader, const text_row *row) {
    if (reader->first_x == reader->width || reader->request->time_format) return false;
    joined_text joined;
    moment time;
    const time_reading reading = cmill_time_read_in(
        time_text_of(reader, row, reader->first_x, &joined), reader->date_orders, &time);
    if (reading.orders) reader->date_orders = reading.orders;
    return reading.has_order && (reader->date_orders & (reader->date_orders - 1)) != 0;
}

/* A column is bracketed if its first rows all are. Brackets around only some numbers are how an
 * accountant writes a minus. */
void cmill_values_prepare(value_reader *reader, text_window preview, text_span *scratch,
                          cmill_error *warning) {
    const table_layout *layout = reader->layout;
    const size_t x_count = min_u64(reader->request->x_count, layout->picks.count);
    reader->width = layout->picks.count - (reader->request->has_date ? 1 : 0);
    reader->first_x = layout->picks.count - x_count;
    reader->date_orders = ANY_ORDER;
    bool has_brackets[MAX_PICKS] = {false}, has_bare_number[MAX_PICKS] = {false};
    bool looks_at_dates = true, looks_at_brackets = true;
    preview.at = layout->top.start.start;
    text_row row = {.cells = scratch};
    for (uint64_t line = 1; looks_at_dates || looks_at_brackets;) {
        const row_outcome outcome = cmill_row_next(&layout->shape.format, &preview, &line, &row);
        if (!is_whole_row(outcome)) break;
        if (outcome == ROW_IS_COMMENT || row.filled == 0) continue;
        if (looks_at_dates) looks_at_dates = narrow_date_orders(reader, &row);
        looks_at_brackets = false;
        for (size_t i = 0; i < reader->width; i++) {
            const text_span cell = picked_cell(reader, &row, i);
            if (cmill_cell_is_number(reader->powers, cell))
                (cell_is_bracketed(cell) ? has_brackets : has_bare_number)[i] = true;
            reader->columns[i].is_bracketed = has_brackets[i] && !has_bare_number[i];
            looks_at_brackets |= reader->columns[i].is_bracketed;
        }
    }
    for (size_t i = 0; i < reader->first_x; i++)
        if (reader->columns[i].is_bracketed)
            cmill_error_format(warning, "the brackets in column %zu are not taken for a minus",
                               layout->picks.columns[i] + 1);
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

cmill_status cmill_values_check_dates(const value_reader *reader, text_window preview,
                                      uint64_t first_line, text_span *scratch, cmill_error *error) {
    if (reader->first_x == reader->width || reader->request->has_date) return CMILL_OK;
    const table_layout *layout = reader->layout;
    const uint64_t last_line = reader->request->last_line;
    preview.at = layout->top.start.start;
    text_row row = {.cells = scratch};
    size_t column = SIZE_MAX;
    text_span first = {0};
    for (uint64_t line = layout->top.start.line; !last_line || line <= last_line;) {
        const row_outcome outcome = cmill_row_next(&layout->shape.format, &preview, &line, &row);
        if (!is_whole_row(outcome)) break;
        if (outcome == ROW_IS_COMMENT || row.filled == 0 || row.line < first_line) continue;
        joined_text joined;
        moment time;
        if (!read_time(reader, time_text_of(reader, &row, reader->first_x, &joined), &time) ||
            (time.kind & TIME_HAS_DATE))
            break;
        if (column == SIZE_MAX) {
            column = find_date(&row);
            if (column == SIZE_MAX) break;
            first = row.cells[column];
        }
        const text_span date = cell_at(&row, column);
        if (date.size > 0 &&
            (date.size != first.size || memcmp(date.text, first.text, date.size) != 0))
            return FAIL_INPUT(
                error,
                "line %" PRIu64
                ": the times of day pass midnight, since the date changes; give --date %zu",
                row.line, column + 1);
    }
    return CMILL_OK;
}

/* ---- Limits ---- */

bool cmill_number_read_string(const powers_of_ten *powers, const char *text, double *value) {
    char padded[sizeof(joined_text) + TEXT_PADDING] = {0};
    const size_t size = strlen(text);
    if (size > sizeof(joined_text)) return false;
    memcpy(padded, text, size + 1);
    return !strchr(text, ',') &&
           cmill_number_read(powers, (text_span){padded, size}, '.', value) == A_NUMBER &&
           isfinite(*value);
}

bool cmill_values_place(const value_reader *reader, const char *text, double *value) {
    const column_state *column = &reader->columns[reader->first_x];
    const text_span span = {text, strlen(text)};
    if (column->kind == LARGE_INTEGERS &&
        read_integer_distance(span, column->origin.seconds, value))
        return true;
    moment time;
    if (column->kind == TIMES) {
        /* ISO 8601 will do whatever the column's format is. */
        const time_reading iso = cmill_time_read_in(span, ANY_ORDER, &time);
        moment own;
        if (read_time(reader, span, &own) && own.kind == column->origin.kind) {
            *value = time_since(reader, column->origin, own);
            return true;
        }
        if (iso.orders && !iso.has_order && time.kind == column->origin.kind) {
            *value = time_since(reader, column->origin, time);
            return true;
        }
    }
    if (!cmill_number_read_string(reader->powers, text, value)) return false;
    if (column->kind == LARGE_INTEGERS) *value -= (double)column->origin.seconds;
    return true;
}
