/* Splits text into rows and cells. Most of a table's reading time is spent in split_row, so what is
 * rare, such as quotes and comments, is kept in functions that are never inlined. */
#include "table/row.h"

#include "base/bytes.h"
#include "base/error.h"
#include "table/cell.h"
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
    /* Of the usual comment marks, only # can begin a comment after a number. */
    const uint8_t comment_start = (uint8_t)(comment ? *comment : '#');
    if (comment_start) format->stops[comment_start] = true;
    format->stops['\n'] = format->stops['\r'] = true;
    if (is_by_character(delimiter)) format->stops[delimiter] = true;
    if (is_by_spaces(delimiter)) format->stops[' '] = format->stops['\t'] = true;
}

/* ---- Comments ---- */

/* Tells whether a # begins a spreadsheet's error and not a comment. Examples are #N/A, #DIV/0! and
 * #WERT!, and the ##### of a column that was too narrow. */
static bool is_spreadsheet_error(const char *at) {
    enum { LONGEST = 32 };
    size_t size = 0, hashes = 0;
    for (; size <= LONGEST && !strchr(",;| \t\r\n", at[size]); size++)
        if (at[size] == '#') hashes++;
    const char *next = at + size;
    while (*next == ' ' && next < at + LONGEST) next++;
    const bool a_word_follows = (unsigned char)((*next | 0x20) - 'a') < 26;
    if (*at != '#' || size < 3 || size > LONGEST || a_word_follows) return false;
    if (hashes == size) return !is_line_end(*next) && (next == at + size || size >= 5);
    return (size <= 6 && at[1] != '!' && memchr(at, '/', size)) ||
           cmill_word_is_failed_value((text_span){at, size});
}

/* Returns the size of the comment mark at `at`, or 0 if there is none. */
static size_t mark_size(const row_format *format, const char *at) {
    if (format->comment) {
        const size_t size = strlen(format->comment);
        return strncmp(at, format->comment, size) == 0 ? size : 0;
    }
    if (*at == '/') return at[1] == '/' ? 2 : 0;
    if (*at == '#') return is_spreadsheet_error(at) ? 0 : 1;
    return *at == '%' || *at == '!' ? 1 : 0;
}

const char *cmill_row_comment(const row_format *format, const char *at) {
    if (is_digit(*at) || *at == '-') return NULL;
    if (memcmp(at, BYTE_ORDER_MARK, 3) == 0) at += 3;
    while (is_space(*at) && *at != format->delimiter) at++;
    const size_t size = mark_size(format, at);
    return size ? at + size : NULL;
}

static bool holds_number(const char *at, const char *end) {
    enum { LONGEST = 64 };
    return end - at <= LONGEST &&
           cmill_cell_is_figures((text_span){at, (size_t)(end - at)}, "+-.,eEdD \t");
}

/* Tells whether the mark at `at`, in the cell that begins at `start`, opens a comment and is not
 * just text. In general it must follow a number and have a space beside it. */
NEVER_INLINE bool ends_in_comment(const row_format *format, const text_row *row, const char *start,
                                  const char *at) {
    if (!mark_size(format, at)) return false;
    if (at > start) return holds_number(start, at) && (is_space(at[-1]) || is_space(at[1]));
    if (row->count == 0 || !is_space(at[-1])) return false;
    const text_span before = row->cells[row->count - 1];
    const bool follows_number = holds_number(before.text, before.text + before.size);
    if (is_by_spaces(format->delimiter)) return is_space(at[1]) || follows_number;
    return is_space(at[1]) && follows_number;
}

/* ---- Cells ---- */

/* Tells whether the space at `at` belongs to the cell that begins at `start`, when the delimiter is
 * WIDE_SPACES or SPACES_OUTSIDE_TIMES. The second allows it only as in "31/01/2024 09:30". */
NEVER_INLINE bool space_is_inside(int delimiter, const char *start, const char *at) {
    if (*at != ' ' || is_space(at[1])) return false;
    return delimiter == WIDE_SPACES ||
           (is_digit(at[1]) && (at[2] == ':' || at[3] == ':') && at - start >= 6 &&
            cmill_cell_is_figures((text_span){start, (size_t)(at - start)}, "-/."));
}

/* Steps over digits and the three characters before them, which are - . and /, eight bytes at a
 * time. The additions set the top bit of each byte that has reached one end of that range. */
ALWAYS_INLINE const char *skip_figures(const char *at) {
    const uint64_t ones = 0x0101010101010101;
    for (;; at += 8) {
        const uint64_t word = load_le64(at), low = word & 0x7f * ones;
        const uint64_t others =
            (~(low + (0x80 - '-') * ones) | (low + (0x7f - '9') * ones) | word) & 0x80 * ones;
        if (others) return at + (unsigned)__builtin_ctzll(others) / 8;
    }
}

/* Finds the delimiter, line end or comment after an unquoted cell. */
ALWAYS_INLINE const char *find_cell_end(const row_format *format, const text_row *row,
                                        const char *start) {
    for (const char *at = format->stops['/'] ? start : skip_figures(start);; at++) {
        while (!format->stops[(uint8_t)*at]) at++;
        if (*at == format->delimiter || is_line_end(*at)) return at;
        if (!is_space(*at)) {
            if (ends_in_comment(format, row, start, at)) return at;
        } else if (format->delimiter == SPACES || !space_is_inside(format->delimiter, start, at)) {
            return at;
        }
    }
}

ALWAYS_INLINE const char *skip_spaces(const row_format *format, const char *at) {
    while (is_space(*at) && *at != format->delimiter) at++;
    return at;
}

/* Gives the quoted cell at *at, and moves *at past it. If more text follows the closing quote on
 * the same line, the quotes are ordinary characters, and *at is left alone. */
NEVER_INLINE row_outcome take_quoted(const row_format *format, const text_window *window,
                                     text_row *row, const char **at, text_span *cell) {
    const char *close = *at + 1;
    uint64_t line_ends = 0;
    for (; close < window->end && (close[0] != '"' || close[1] == '"'); close++) {
        if (close[0] == '\n' || (close[0] == '\r' && close[1] != '\n')) line_ends++;
        if (close[0] == '"') close++; /* a doubled quote stands for one */
    }
    if (close + 1 >= window->end && !window->is_last) return ROW_UNFINISHED;
    if (close >= window->end) return ROW_HAS_OPEN_QUOTE;
    const char *after = skip_spaces(format, close + 1);
    if (*after != format->delimiter && !is_line_end(*after) &&
        !(is_by_spaces(format->delimiter) && after > close + 1))
        return line_ends ? ROW_HAS_OPEN_QUOTE : ROW_SPLIT;
    *cell = (text_span){*at + 1, (size_t)(close - *at - 1)};
    *at = after;
    row->lines += line_ends;
    return ROW_SPLIT;
}

/* Takes spaces and NULs off both ends of a cell. A logger that loses power leaves NULs behind. */
static text_span trim(text_span cell) {
    for (;;) {
        cell = cmill_text_trim(cell);
        const size_t size = cell.size;
        for (; cell.size > 0 && !cell.text[0]; cell.size--) cell.text++;
        while (cell.size > 0 && !cell.text[cell.size - 1]) cell.size--;
        if (cell.size == size) return cell;
    }
}

/* Takes the brackets off a number or a time, as in "[1.5]" or in the cells of "((1 2) (3 4))". One
 * round pair is left on, since it may stand for a minus. */
static text_span without_brackets(text_span cell) {
    text_span inner = cell;
    for (; inner.size > 0 && strchr("([{", inner.text[0]); inner.size--) inner.text++;
    while (inner.size > 0 && strchr(")]}", inner.text[inner.size - 1])) inner.size--;
    if (inner.size == cell.size || (inner.size + 2 == cell.size && cell_is_bracketed(cell)))
        return cell;
    inner = trim(inner);
    return inner.size == 0 || cmill_cell_is_figures(inner, "+-.,eEdD:/TZ ") ? inner : cell;
}

/* Takes spaces off both ends of a cell, and then brackets or a pair of single quotes. */
NEVER_INLINE text_span tidy(text_span cell) {
    cell = without_brackets(trim(cell));
    if (cell.size < 2 || cell.text[0] != '\'' || cell.text[cell.size - 1] != '\'') return cell;
    return trim((text_span){cell.text + 1, cell.size - 2});
}

/* Tells quickly whether tidy could change a cell that is not empty. Every kind of space, quote and
 * round bracket is below '*' or beyond ASCII, and the other brackets are above 'Z'. */
ALWAYS_INLINE bool may_be_untidy(text_span cell) {
    const uint8_t first = (uint8_t)cell.text[0], last = (uint8_t)cell.text[cell.size - 1];
    if ((uint8_t)(first - '*') <= 'Z' - '*' && (uint8_t)(last - '*') <= 'Z' - '*') return false;
    return first < '*' || last < '*' || first > 'z' || last > 'z' || first == '[' || last == ']';
}

/* ---- Rows ---- */

/* Moves the window past the line that `at` is on, and returns `outcome` if that line is whole. */
ALWAYS_INLINE row_outcome leave_line(text_window *window, const char *at, row_outcome outcome) {
    const char *next = past_line_end(window, find_line_end(at));
    if (!next) return ROW_UNFINISHED;
    window->at = next;
    return outcome;
}

/* Splits the row at window->at, whatever it begins with, and moves past it. */
static row_outcome split_row(const row_format *format, text_window *window, text_row *row) {
    const bool by_spaces = is_by_spaces(format->delimiter);
    const char *at = window->at;
    if (UNLIKELY(memcmp(at, BYTE_ORDER_MARK, 3) == 0)) at += 3;
    row->count = row->filled = 0;
    row->lines = 1;
    for (;;) {
        at = skip_spaces(format, at);
        const char *const start = at;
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
        if (UNLIKELY(cell.size > 0 && may_be_untidy(cell))) {
            cell = tidy(cell);
            /* Between spaces, a bracket or a NUL that stands alone is not a cell. */
            if (by_spaces && cell.size == 0 && strchr("([{)]}", *start)) continue;
        }
        if (row->count == MAX_CELLS) return ROW_TOO_WIDE;
        row->cells[row->count++] = cell;
        if (cell.size > 0) row->filled = row->count;
        if (by_spaces) {
            if (is_line_end(*at)) break;
        } else {
            if (*at != format->delimiter) break;
            at++;
        }
    }
    return leave_line(window, at, ROW_SPLIT);
}

row_outcome cmill_row_split_at(const text_window *window, const char *start, int delimiter,
                               const char *comment, text_row *row) {
    row_format format;
    cmill_row_format_make(&format, delimiter, comment);
    text_window rest = *window;
    rest.at = row->start = start;
    return split_row(&format, &rest, row);
}

row_outcome cmill_row_next(const row_format *format, text_window *window, uint64_t *next_line,
                           text_row *row) {
    row->start = window->at;
    row->line = *next_line;
    row->lines = 1;
    if (window->at == window->end) return ROW_UNFINISHED;
    row->comment = cmill_row_comment(format, window->at);
    const row_outcome outcome = row->comment ? leave_line(window, row->comment, ROW_IS_COMMENT)
                                             : split_row(format, window, row);
    if (is_whole_row(outcome)) *next_line += row->lines;
    return outcome;
}

bool cmill_walk_rows(row_walk *walk) {
    while (!walk->last_line || walk->next_line <= walk->last_line) {
        walk->outcome = cmill_row_next(walk->format, &walk->text, &walk->next_line, &walk->row);
        if (!is_whole_row(walk->outcome)) break;
        if (walk->outcome == ROW_SPLIT && walk->row.filled > 0) return true;
    }
    return false;
}

cmill_status cmill_row_fail(row_outcome outcome, const text_row *row, cmill_error *error) {
    if (outcome == ROW_TOO_WIDE)
        return FAIL_INPUT(error,
                          "line %" PRIu64 ": it has more than the limit of %d cells; put a sample "
                          "on each line",
                          row->line, MAX_CELLS);
    /* If the row's first line is within the limit, only an open quote can have made it too long. */
    const bool spans_lines = find_line_end(row->start) - row->start <= MAX_LINE_SIZE;
    return FAIL_DAMAGED(error, "line %" PRIu64 ": %s", row->line,
                        spans_lines ? "a quote opens a cell and does not close it; mend the cell"
                                    : LINE_TOO_LONG);
}
