#include "table/row.h"

#include "base/error.h"
#include "table/number_text.h"
#include "table/words.h"

#include <inttypes.h>
#include <string.h>

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

void cmill_row_format_make(row_format *format, int delimiter, const char *comment) {
    *format = (row_format){.delimiter = delimiter, .comment = comment};
    format->stops[(uint8_t)(comment ? *comment : '#')] = true;
    format->stops[0] = false;
    format->stops['\n'] = format->stops['\r'] = true;
    if (delimiter < NO_DELIMITER) format->stops[delimiter] = true;
    if (delimiter > NO_DELIMITER) format->stops[' '] = format->stops['\t'] = true;
}

/* Such as #N/A, #DIV/0! and #WERT!, or the ##### of a column that was too narrow. */
static bool is_spreadsheet_error(const char *at) {
    enum { LONGEST = 32 };
    size_t size = 0, hashes = 0;
    for (; size <= LONGEST && !strchr(",;| \t\r\n", at[size]); size++) hashes += at[size] == '#';
    const char *next = at + size;
    while (*next == ' ' && next < at + LONGEST) next++;
    if (*at != '#' || size < 3 || size > LONGEST || (unsigned char)((*next | 0x20) - 'a') < 26)
        return false;
    if (hashes == size) return !is_line_end(*next) && (next == at + size || size >= 5);
    return (size <= 6 && at[1] != '!' && memchr(at, '/', size)) ||
           cmill_word_is_failed_value((text_span){at, size});
}

/* The size of the comment mark at `at`, or 0. */
static size_t mark_size(const row_format *format, const char *at) {
    if (!format->comment)
        return *at == '/' ? 2 * (size_t)(at[1] == '/')
                          : (*at == '#' && !is_spreadsheet_error(at)) || *at == '%' || *at == '!';
    const size_t size = strlen(format->comment);
    return strncmp(at, format->comment, size) == 0 ? size : 0;
}

const char *cmill_row_comment(const row_format *format, const char *at) {
    if (is_digit(*at)) return NULL;
    if (memcmp(at, "\xef\xbb\xbf", 3) == 0) at += 3;
    while (is_space(*at) && *at != format->delimiter) at++;
    const size_t size = mark_size(format, at);
    return size ? at + size : NULL;
}

static bool holds_number(const char *at, const char *end) {
    enum { LONGEST = 64 };
    if (end - at > LONGEST) return false;
    bool has_digit = false;
    for (; at < end; at++) {
        has_digit |= is_digit(*at);
        if (!is_digit(*at) && !strchr("+-.,eEdD \t", *at)) return false;
    }
    return has_digit;
}

/* Whether the mark at `at`, in the cell that begins at `start`, opens a comment and is not text. */
NEVER_INLINE bool ends_in_comment(const row_format *format, const text_row *row, const char *start,
                                  const char *at) {
    if (!mark_size(format, at)) return false;
    if (at > start) return holds_number(start, at) && (is_space(at[-1]) || is_space(at[1]));
    if (row->count == 0 || !is_space(at[-1])) return false;
    const text_span before = row->cells[row->count - 1];
    return format->delimiter > NO_DELIMITER
               ? is_space(at[1]) || holds_number(before.text, before.text + before.size)
               : is_space(at[1]) && holds_number(before.text, before.text + before.size);
}

NEVER_INLINE bool space_is_inside(int delimiter, const char *start, const char *at) {
    if (*at != ' ' || is_space(at[1])) return false;
    return delimiter == WIDE_SPACES ||
           (at - start == 10 && start[4] == '-' && is_digit(at[1]) && at[3] == ':');
}

/* Finds the delimiter, line end or comment after an unquoted cell. */
ALWAYS_INLINE const char *find_cell_end(const row_format *format, const text_row *row,
                                        const char *start) {
    for (const char *at = start;; at++) {
        while (!format->stops[(uint8_t)*at]) at++;
        if (*at == format->delimiter || is_line_end(*at)) return at;
        if (is_space(*at)
                ? format->delimiter == SPACES || !space_is_inside(format->delimiter, start, at)
                : ends_in_comment(format, row, start, at))
            return at;
    }
}

ALWAYS_INLINE const char *skip_spaces(const row_format *format, const char *at) {
    while (is_space(*at) && *at != format->delimiter) at++;
    return at;
}

/* Moves *at past a quoted cell. A quote that closes too early on its own line is ordinary text, and
 * leaves *at alone. */
NEVER_INLINE row_outcome take_quoted(const row_format *format, const text_window *window,
                                     text_row *row, const char **at, text_span *cell) {
    const char *close = *at + 1;
    uint64_t line_ends = 0;
    for (; close < window->end && (close[0] != '"' || close[1] == '"'); close++) {
        line_ends += close[0] == '\n' || (close[0] == '\r' && close[1] != '\n');
        close += close[0] == '"';
    }
    if (close + 1 >= window->end && !window->is_last) return ROW_UNFINISHED;
    if (close >= window->end) return ROW_HAS_OPEN_QUOTE;
    const char *after = skip_spaces(format, close + 1);
    if (*after != format->delimiter && !is_line_end(*after) &&
        !(format->delimiter > NO_DELIMITER && after > close + 1))
        return line_ends ? ROW_HAS_OPEN_QUOTE : ROW_SPLIT;
    *cell = (text_span){*at + 1, (size_t)(close - *at - 1)};
    *at = after;
    row->lines += line_ends;
    return ROW_SPLIT;
}

NEVER_INLINE text_span tidy(text_span cell) {
    cell = cmill_text_trim(cell);
    if (cell.size < 2 || cell.text[0] != '\'' || cell.text[cell.size - 1] != '\'') return cell;
    return cmill_text_trim((text_span){cell.text + 1, cell.size - 2});
}

/* Every kind of space and quote is below '(' or beyond ASCII. */
static bool may_be_untidy(text_span cell) {
    return cell.size > 0 && ((int8_t)cell.text[0] < '(' || (int8_t)cell.text[cell.size - 1] < '(');
}

ALWAYS_INLINE row_outcome leave_line(text_window *window, const char *at, row_outcome outcome) {
    const char *next = past_line_end(window, find_line_end(at));
    if (!next) return ROW_UNFINISHED;
    window->at = next;
    return outcome;
}

row_outcome cmill_row_split(const row_format *format, text_window *window, text_row *row) {
    const bool by_spaces = format->delimiter > NO_DELIMITER;
    const char *at = window->at;
    if (UNLIKELY(memcmp(at, "\xef\xbb\xbf", 3) == 0)) at += 3;
    row->count = row->filled = 0, row->lines = 1;
    for (bool more = true; more;) {
        const char *const start = at = skip_spaces(format, at);
        text_span cell = {0};
        if (UNLIKELY(*at == '"')) {
            const row_outcome outcome = take_quoted(format, window, row, &at, &cell);
            if (outcome != ROW_SPLIT) return outcome;
        }
        if (at == start) {
            at = find_cell_end(format, row, start);
            if (by_spaces && at == start) break;
            cell = (text_span){start, (size_t)(at - start)};
        }
        if (UNLIKELY(may_be_untidy(cell))) cell = tidy(cell);
        if (row->count == MAX_CELLS) return ROW_TOO_WIDE;
        row->cells[row->count++] = cell;
        if (cell.size > 0) row->filled = row->count;
        more = by_spaces ? !is_line_end(*at) : *at == format->delimiter;
        at += more && !by_spaces;
    }
    return leave_line(window, at, ROW_SPLIT);
}

row_outcome cmill_row_next(const row_format *format, text_window *window, uint64_t *next_line,
                           text_row *row) {
    row->start = window->at, row->line = *next_line, row->lines = 1;
    if (window->at == window->end) return ROW_UNFINISHED;
    row->comment = cmill_row_comment(format, window->at);
    const row_outcome outcome = row->comment ? leave_line(window, row->comment, ROW_IS_COMMENT)
                                             : cmill_row_split(format, window, row);
    if (outcome <= ROW_IS_COMMENT) *next_line += row->lines;
    return outcome;
}

cmill_status cmill_row_fail(row_outcome outcome, const text_row *row, cmill_error *error) {
    if (outcome == ROW_TOO_WIDE)
        return FAIL_INPUT(error,
                          "line %" PRIu64 ": it has more than the limit of %d cells; put a sample "
                          "on each line",
                          row->line, MAX_CELLS);
    const bool spans_lines = find_line_end(row->start) - row->start <= MAX_LINE_SIZE;
    return FAIL_DAMAGED(error, "line %" PRIu64 ": %s", row->line,
                        spans_lines ? "a quote opens a cell and does not close it; mend the cell"
                                    : LINE_TOO_LONG);
}
