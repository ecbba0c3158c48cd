/* Reads cells as numbers, times and missing samples, and explains those that are none of these. */
#include "table/values.h"

#include "base/error.h"
#include "table/cell.h"
#include "table/column_name.h"
#include "table/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static text_span picked_cell(const value_reader *reader, const text_row *row, size_t pick) {
    return cell_at(row, reader->layout->picks.columns[pick]);
}

/* ---- Large integers ---- */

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

/* Decides the kind of a column of x, from its first row. */
static void classify_column(value_reader *reader, const text_row *row, size_t pick) {
    column_state *column = &reader->columns[pick];
    if (cmill_times_start(&reader->times, row, pick, &column->origin))
        column->kind = TIMES;
    else if (read_integer(picked_cell(reader, row, pick), &column->origin.seconds))
        column->kind = llabs(column->origin.seconds) >> 52 ? LARGE_INTEGERS : NUMBERS;
    else
        column->kind = NUMBERS;
}

/* ---- Plain cells ---- */

/* Reads a time, a large integer or a missing sample. */
NEVER_INLINE bool read_other_cell(const value_reader *reader, const text_row *row, size_t pick,
                                  double *value) {
    const column_state *column = &reader->columns[pick];
    if (column->kind == TIMES)
        return cmill_times_read(&reader->times, row, pick, &column->origin, value);
    const text_span cell = picked_cell(reader, row, pick);
    if (column->kind == LARGE_INTEGERS)
        return read_integer_distance(cell, column->origin.seconds, value);
    *value = NAN;
    return reader->request->allows_missing && pick < reader->first_x && cmill_word_is_missing(cell);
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

/* Says why a cell cannot be read as a number, and what to do about it. Returns NULL for an x that
 * may be a time in a spelling that needs a format. */
static const char *describe_bad_number(text_span cell, bool is_x) {
    if (is_x && cell.size == 0) return "is empty; fill it in, or delete the row";
    if (cell.size == 0) return "is empty; give --missing bridge or --missing omit, or fill it in";
    if (!is_x && cmill_word_is_missing(cell))
        return "is not a number; give --missing bridge or --missing omit, or mend it";
    if (cell_is_bracketed(cell))
        return "has brackets, which may stand for a minus; write the column's numbers alike";
    const char proved = cmill_decimal_mark_of(cell);
    if (proved == ',')
        return "has a decimal comma, but the mark here is a point; mend it, or give --decimal";
    if (proved == '.')
        return "has a decimal point, but the mark here is a comma; mend it, or give --decimal";
    if (cmill_cell_is_number(cell)) {
        if (memchr(cell.text, ' ', cell.size))
            return "has a space in it; give --decimal comma if that sets off thousands";
        if (memchr(cell.text, '.', cell.size))
            return "can be read two ways; give --decimal point if that is a decimal point, or "
                   "--decimal comma if it sets off thousands";
        return "can be read two ways; give --decimal comma if that is a decimal comma, or "
               "--decimal point if it sets off thousands";
    }
    if (cmill_cell_is_value(cell)) return "is a time, which only a column of times in --x can hold";
    return is_x ? NULL : "is not a number; mend it, or " CHOOSE_ROWS;
}

/* Reads a cell that is not a plain number with the decimal mark found so far. It may have brackets
 * or thousands set off, or be the first number to show the mark. */
static bool read_unusual_number(value_reader *reader, text_span cell, size_t pick, double *value) {
    const column_state *column = &reader->columns[pick];
    decimal_style *decimal = &reader->layout->decimal;
    if (column->is_bracketed && cell_is_bracketed(cell))
        cell = (text_span){cell.text + 1, cell.size - 2};
    if (!decimal->mark) decimal->mark = cmill_decimal_mark_of(cell);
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
        const text_span cell = picked_cell(reader, row, i);
        if (!is_time && read_unusual_number(reader, cell, i, &values[i])) continue;
        const char *fault = is_time ? NULL : describe_bad_number(cell, i >= reader->first_x);
        cmill_error reason;
        if (fault)
            cmill_error_format(&reason, "'%s' %s", cmill_text_shown(cell).text, fault);
        else
            cmill_times_explain(&reader->times, row, i, is_time, &reason);
        return FAIL_ROW(error, index, "line %" PRIu64 ", column %zu: %s", row->line,
                        reader->layout->picks.columns[i] + 1, reason.message);
    }
    return CMILL_OK;
}

/* ---- Setting up ---- */

/* Finds whether a column is bracketed, which it is if all its numbers in the preview are. Brackets
 * around only some numbers are how an accountant writes a minus. */
static void find_brackets(value_reader *reader, const table_preview *preview,
                          cmill_error *warning) {
    const table_layout *layout = reader->layout;
    bool has_bare_number[MAX_PICKS] = {false}, is_any_bracketed = true;
    row_walk walk = walk_from(preview, &layout->shape.format, layout->top.start);
    while (is_any_bracketed && cmill_walk_rows(&walk)) {
        is_any_bracketed = false;
        for (size_t i = 0; i < reader->width; i++) {
            const text_span cell = picked_cell(reader, &walk.row, i);
            if (cmill_cell_is_number(cell)) {
                has_bare_number[i] |= !cell_is_bracketed(cell);
                reader->columns[i].is_bracketed = !has_bare_number[i];
            }
            is_any_bracketed |= reader->columns[i].is_bracketed;
        }
    }
    for (size_t i = 0; i < reader->first_x; i++)
        if (reader->columns[i].is_bracketed)
            cmill_error_format(warning, "the brackets in column %zu are not taken for a minus",
                               layout->picks.columns[i] + 1);
}

void cmill_values_prepare(value_reader *reader, const table_preview *preview,
                          cmill_error *warning) {
    const column_picks *picks = &reader->layout->picks;
    reader->width = picks->count - (reader->request->has_date ? 1 : 0);
    reader->first_x = picks->count - min_u64(reader->request->x_count, picks->count);
    reader->times = (time_reader){.request = reader->request, .layout = reader->layout};
    find_brackets(reader, preview, warning);
}

/* ---- Limits ---- */

bool cmill_number_read_string(const powers_of_ten *powers, const char *text, double *value) {
    enum { LONGEST = 160 };
    char padded[LONGEST + TEXT_PADDING] = {0};
    const size_t size = strlen(text);
    if (size > LONGEST) return false;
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
    if (column->kind == TIMES && cmill_times_place(&reader->times, span, &column->origin, value))
        return true;
    if (!cmill_number_read_string(reader->powers, text, value)) return false;
    if (column->kind == LARGE_INTEGERS) *value -= (double)column->origin.seconds;
    return true;
}
