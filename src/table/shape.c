/* The delimiter and the columns of a table, by a vote of its last rows in the sample. */
#include "base/error.h"
#include "table/layout.h"
#include "table/time_text.h"

#include <string.h>

/* The rarer a character is inside a cell, the sooner it is believed. */
static const int delimiters[] = {';', '|', '\t', ',', SPACES};

bool cmill_shape_is_value(const table_layout *layout, text_span cell) {
    double number;
    moment time;
    return cell.size > 0 &&
           (cmill_number_read(&layout->powers, cell, '.', &number) ||
            cmill_number_read(&layout->powers, cell, ',', &number) || cmill_time_read(cell, &time));
}

/* 0 if there is no digit, or a character that is not among `others`. */
static size_t count_digits(text_span text, const char *others) {
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        digits += is_digit(text.text[i]);
        if (!is_digit(text.text[i]) && !strchr(others, text.text[i])) return 0;
    }
    return digits;
}

bool cmill_shape_is_all_figures(const char *line) {
    const text_span text = {line, (size_t)(find_line_end(line) - line)};
    return count_digits(cmill_text_trim(text), "+-.,;|:/eEdDTZ\"' \t") > 0;
}

static row_outcome split_line(table_layout *layout, text_window window, const char *start,
                              int delimiter) {
    row_format format;
    cmill_row_format_make(&format, delimiter, layout->request->comment);
    layout->row.start = window.at = start;
    return cmill_row_split(&format, &window, &layout->row);
}

bool cmill_shape_split(table_layout *layout, text_window window, const char *start, int delimiter) {
    return split_line(layout, window, start, delimiter) == ROW_SPLIT;
}

/* Splits a line, and tells whether that gave a value and, with a delimiter, several cells. */
static bool splits_into_values(table_layout *layout, const char *line, int delimiter) {
    if (!cmill_shape_split(layout, layout->sample, line, delimiter)) return false;
    if (delimiter != NO_DELIMITER && layout->row.count < 2) return false;
    for (size_t i = 0; i < layout->row.filled; i++)
        if (cmill_shape_is_value(layout, layout->row.cells[i])) return true;
    return false;
}

static bool has_a_value(table_layout *layout, const char *line) {
    if (splits_into_values(layout, line, NO_DELIMITER)) return true;
    if (layout->request->delimiter)
        return splits_into_values(layout, line, layout->request->delimiter);
    for (size_t i = 0; i < COUNT_OF(delimiters); i++)
        if (splits_into_values(layout, line, delimiters[i])) return true;
    return false;
}

const char *cmill_shape_start_of_line(const text_window *sample, uint64_t number) {
    const char *at = sample->at;
    for (; number > 1 && at && at < sample->end; number--)
        at = past_line_end(sample, find_line_end(at));
    return at ? at : sample->end;
}

static const char *line_above(const char *line, const char *top) {
    do line--;
    while (line > top && line[-1] != '\n' && line[-1] != '\r');
    return line;
}

/* The line's last quote, if it has an odd number of them. */
static const char *lone_quote(const char *line) {
    const char *last = NULL;
    bool is_odd = false;
    for (const char *end = find_line_end(line); line < end; line++)
        if (*line == '"') last = line, is_odd = !is_odd;
    return is_odd ? last : NULL;
}

static bool opens_a_cell(const char *line) {
    for (const char *at = line, *last = lone_quote(line); at <= last; at++)
        if (*at == '"' && (at == line || strchr(",;|\t ", at[-1])) && !strchr(",;|\t\r\n", at[1]))
            return true;
    return false;
}

/* The row may begin further up, if a quoted cell spans lines. */
static const char *row_above(const char *line, const char *top) {
    enum { LINES_TRIED = 64 };
    line = line_above(line, top);
    if (!lone_quote(line)) return line;
    const char *start = line;
    for (size_t tried = 0; start > top && tried < LINES_TRIED; tried++)
        if (lone_quote(start = line_above(start, top))) return opens_a_cell(start) ? start : line;
    return line;
}

static bool is_too_wide(table_layout *layout, const char *line) {
    const int given = layout->request->delimiter;
    for (size_t i = 0; i < (given ? 1 : COUNT_OF(delimiters)); i++)
        if (split_line(layout, layout->sample, line, given ? given : delimiters[i]) == ROW_TOO_WIDE)
            return true;
    return false;
}

static cmill_status fail_too_wide(const table_layout *layout, const char *line,
                                  cmill_error *error) {
    text_row row = {.line = 1};
    for (const char *at = layout->sample.at; at && at < line; row.line++)
        at = past_line_end(&layout->sample, find_line_end(at));
    return cmill_row_fail(ROW_TOO_WIDE, &row, error);
}

/* Lines of figures alone are trusted first, since "Rate: 1000" also has a number. */
cmill_status cmill_shape_find_voters(table_layout *layout, cmill_error *error) {
    enum { LINES_TRIED = 256, WORDY_VOTERS = 3 };
    const table_request *request = layout->request;
    const char *top = cmill_shape_start_of_line(&layout->sample, request->first_line),
               *wordy[WORDY_VOTERS];
    const char *line = request->last_line
                           ? cmill_shape_start_of_line(&layout->sample, request->last_line + 1)
                           : layout->sample.end;
    size_t wordy_count = 0, plain_count = 0;
    cmill_row_format_make(&layout->format, NO_DELIMITER, request->comment);
    for (size_t tried = 0; line > top && plain_count < MAX_VOTERS && tried < LINES_TRIED;) {
        line = row_above(line, top);
        if (cmill_row_comment(&layout->format, line)) continue;
        if (!has_a_value(layout, line)) {
            if (tried == 0 && is_too_wide(layout, line)) return fail_too_wide(layout, line, error);
            continue;
        }
        tried++;
        if (cmill_shape_is_all_figures(line)) layout->voters[plain_count++] = line;
        if (wordy_count < WORDY_VOTERS) wordy[wordy_count++] = line;
    }
    const bool plain_win = plain_count > 1 || (plain_count == 1 && layout->voters[0] == wordy[0]);
    layout->voter_count = plain_win ? plain_count : wordy_count;
    if (!plain_win) memcpy(layout->voters, wordy, wordy_count * sizeof *wordy);
    return CMILL_OK;
}

typedef struct {
    bool divides;  /* at least half of the voters */
    bool is_even;  /* into the same number of cells */
    size_t clumps; /* signs that cells such as 5;2 were run together, or quoted ones cut */
} ballot;

static size_t count_clumps(const table_layout *layout, text_span cell) {
    const bool is_figures = count_digits(cell, "+-.,;|eE \t") > 0;
    const char *signs = !is_figures ? "\"" : cmill_shape_is_value(layout, cell) ? " " : ",;| \t";
    size_t clumps = 0;
    for (size_t i = 0; i < cell.size; i++) clumps += cell.text[i] && strchr(signs, cell.text[i]);
    return clumps;
}

static ballot poll_voters(table_layout *layout, int delimiter) {
    ballot result = {.is_even = true};
    size_t votes = 0, count = 0;
    for (size_t voter = 0; voter < layout->voter_count; voter++) {
        if (!splits_into_values(layout, layout->voters[voter], delimiter)) continue;
        if (votes++ > 0 && layout->row.count != count) result.is_even = false;
        count = layout->row.count;
        for (size_t i = 0; i < count; i++)
            result.clumps += count_clumps(layout, layout->row.cells[i]);
    }
    result.divides = votes > 0 && 2 * votes >= layout->voter_count;
    return result;
}

/* Tabs may only align the columns; but if a row has more words than the voters, they mark empty
 * cells.
 */
static bool tabs_only_align(table_layout *layout) {
    enum { LINES_TRIED = 256 };
    cmill_shape_split(layout, layout->sample, layout->voters[0], SPACES);
    const size_t count = layout->row.count;
    const char *line = layout->sample.at;
    for (size_t tried = 0; tried < LINES_TRIED && line && line < layout->voters[0]; tried++) {
        const char *end = find_line_end(line);
        if (memchr(line, '\t', (size_t)(end - line)) &&
            cmill_shape_split(layout, layout->sample, line, '\t')) {
            size_t filled = 0;
            for (size_t i = 0; i < layout->row.count; i++) filled += layout->row.cells[i].size > 0;
            if (filled > count) return false;
        }
        line = past_line_end(&layout->sample, end);
    }
    return true;
}

bool cmill_shape_has_uneven_tabs(table_layout *layout) {
    bool has_gap = false;
    for (size_t i = 0; i < layout->voter_count; i++) {
        const text_span line = cmill_text_trim((text_span){
            layout->voters[i], (size_t)(find_line_end(layout->voters[i]) - layout->voters[i])});
        for (size_t at = 1; at < line.size; at++)
            has_gap |= line.text[at - 1] == '\t' && line.text[at] == '\t';
    }
    return has_gap && !poll_voters(layout, '\t').is_even;
}

int cmill_shape_choose_delimiter(table_layout *layout) {
    const ballot spaces = poll_voters(layout, SPACES), wide = poll_voters(layout, WIDE_SPACES);
    ballot best = {0};
    int chosen = NO_DELIMITER;
    for (size_t i = 0; delimiters[i] != SPACES; i++) {
        const ballot each = poll_voters(layout, delimiters[i]);
        if (each.divides && (!best.divides || each.clumps < best.clumps))
            best = each, chosen = delimiters[i];
    }
    if (!spaces.divides) return chosen;
    if (chosen == '\t')
        return !best.is_even && spaces.is_even && tabs_only_align(layout) ? SPACES : chosen;
    if (best.divides && (chosen != ',' || best.clumps <= spaces.clumps)) return chosen;
    return !spaces.is_even && wide.divides && wide.is_even && !wide.clumps ? WIDE_SPACES : SPACES;
}

/* Of two, the larger. */
static size_t median(const size_t *values, size_t count) {
    for (size_t i = 0;; i++) {
        size_t below = 0, at_most = 0;
        for (size_t j = 0; j < count; j++)
            below += values[j] < values[i], at_most += values[j] <= values[i];
        if (below <= count / 2 && at_most > count / 2) return values[i];
    }
}

bool cmill_shape_measure(table_layout *layout, int delimiter) {
    size_t counts[MAX_VOTERS], filled[MAX_VOTERS], votes = 0;
    const char *voters[MAX_VOTERS];
    const bool is_given = delimiter == layout->request->delimiter; /* even for one column */
    for (size_t i = 0; i < layout->voter_count; i++) {
        if (!splits_into_values(layout, layout->voters[i], delimiter) &&
            !(is_given && splits_into_values(layout, layout->voters[i], NO_DELIMITER)))
            continue;
        voters[votes] = layout->voters[i];
        counts[votes] = layout->row.count, filled[votes++] = layout->row.filled;
    }
    if (votes == 0) return false;
    cmill_row_format_make(&layout->format, delimiter, layout->request->comment);
    layout->usual_count = median(counts, votes);
    layout->width = median(delimiter > NO_DELIMITER ? counts : filled, votes);

    memset(layout->is_numeric, 0, sizeof layout->is_numeric);
    for (size_t voter = 0; voter < votes; voter++) {
        cmill_shape_split(layout, layout->sample, voters[voter], delimiter);
        for (size_t i = 0; i < layout->width; i++)
            layout->is_numeric[i] += cmill_shape_is_value(layout, cell_at(&layout->row, i));
    }
    layout->numeric_count = layout->min_count = 0;
    for (size_t i = 0; i < layout->width; i++) {
        layout->is_numeric[i] = 2 * (size_t)layout->is_numeric[i] >= votes;
        if (layout->is_numeric[i]) layout->min_count = i + 1, layout->numeric_count++;
    }
    layout->ends_in_words = delimiter > NO_DELIMITER &&
                            layout->numeric_count == layout->min_count &&
                            layout->numeric_count < layout->width;
    return true;
}

/* A row that is short or long has lost no cell and split none if its numbers are where they belong.
 */
static bool has_numbers_in_place(const table_layout *layout) {
    const text_row *row = &layout->row;
    if (row->count < layout->min_count) return false;
    for (size_t i = 0; i < layout->min_count; i++)
        if (layout->is_numeric[i] && row->cells[i].size > 0 &&
            !cmill_shape_is_value(layout, row->cells[i]))
            return false;
    return true;
}

bool cmill_shape_fits(table_layout *layout, const text_window *window) {
    const text_row *row = &layout->row;
    /* One cell too many, and a number after the last that is due: a comma has split one. */
    if (layout->format.delimiter < NO_DELIMITER &&
        row->count > max_u64(layout->usual_count, layout->width) &&
        row->filled > layout->min_count &&
        cmill_shape_is_value(layout, row->cells[layout->min_count]))
        return false;
    if (row->count >= layout->width && row->filled <= layout->width) return true;
    if (layout->ends_in_words) return has_numbers_in_place(layout);
    if (layout->format.delimiter > NO_DELIMITER) {
        if (row->count < layout->width) return has_numbers_in_place(layout);
        if (cmill_shape_split(layout, *window, row->start, WIDE_SPACES) &&
            row->count == layout->width)
            return true;
        cmill_shape_split(layout, *window, row->start, layout->format.delimiter);
        return false;
    }
    if (row->filled > layout->usual_count && row->filled > layout->width) return false;
    for (size_t i = layout->width; i < row->filled; i++)
        if (cmill_shape_is_value(layout, row->cells[i])) return false;
    return has_numbers_in_place(layout);
}
