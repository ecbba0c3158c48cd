/* Splits the last rows of a preview with each usual delimiter, and compares the results. */
#include "table/delimiter.h"

#include "base/util.h"
#include "table/cell.h"

#include <string.h>

/* How well one delimiter splits the last rows. */
typedef struct {
    bool divides; /* it splits at least half of them into several cells, with a value among those */
    bool is_even; /* all that it splits have the same number of cells */
    size_t flaws; /* signs that cells such as 5;2 were left joined, or that quoted ones were cut */
    bool joins_lists; /* it leaves a list of numbers in brackets, such as (1 2 3), as one cell */
} delimiter_score;

static size_t count_flaws(text_span cell) {
    const char *signs = "\"";
    if (cmill_cell_is_figures(cell, "+-.,;|eE \t"))
        signs = cmill_cell_is_value(cell) ? " " : ",;| \t";
    size_t flaws = 0;
    for (size_t i = 0; i < cell.size; i++) {
        /* A space after a point is usual in a date, such as "31. 1. 2024". */
        const bool is_in_date = i > 0 && cell.text[i] == ' ' && cell.text[i - 1] == '.';
        if (cell.text[i] && strchr(signs, cell.text[i]) && !is_in_date) flaws++;
    }
    return flaws;
}

static bool is_a_list(text_span cell) {
    return cell.size > 0 && *cell.text == '(' && memchr(cell.text, ' ', cell.size) &&
           cmill_cell_is_figures(cell, "+-.eE ()");
}

static delimiter_score score(const table_preview *preview, int delimiter) {
    delimiter_score result = {.is_even = true};
    text_row row;
    size_t rows_split = 0, last_count = 0;
    for (size_t each = 0; each < preview->last_row_count; each++) {
        if (!cmill_preview_split_values(preview, preview->last_rows[each], delimiter, &row))
            continue;
        if (rows_split > 0 && row.count != last_count) result.is_even = false;
        rows_split++;
        last_count = row.count;
        for (size_t i = 0; i < row.count; i++) {
            result.flaws += count_flaws(row.cells[i]);
            result.joins_lists |= is_a_list(row.cells[i]);
        }
    }
    result.divides = rows_split > 0 && 2 * rows_split >= preview->last_row_count;
    return result;
}

/* Tells whether the tabs could be there only to align the columns. They cannot if some row further
 * up has more filled cells than the last row has words, for then they mark empty cells in it. */
static bool tabs_only_align(const table_preview *preview) {
    enum { LINES_TRIED = 256 };
    text_row row;
    const char *last_row = preview->last_rows[0];
    cmill_preview_split(preview, last_row, SPACES, &row);
    const size_t words = row.count;
    const char *line = preview->text.at;
    for (size_t tried = 0; tried < LINES_TRIED && line && line < last_row; tried++) {
        const char *end = find_line_end(line);
        if (memchr(line, '\t', (size_t)(end - line)) &&
            cmill_preview_split(preview, line, '\t', &row) && count_filled_cells(&row) > words)
            return false;
        line = past_line_end(&preview->text, end);
    }
    return true;
}

int cmill_delimiter_choose(const table_preview *preview) {
    /* A tie goes to the earliest of these, which is the least likely to occur inside a cell. */
    static const int characters[] = {';', '|', '\t', ','};
    delimiter_score best = {0};
    int chosen = NO_DELIMITER;
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        const delimiter_score each = score(preview, characters[i]);
        if (each.divides && (!best.divides || each.flaws < best.flaws)) {
            best = each;
            chosen = characters[i];
        }
    }
    const delimiter_score spaces = score(preview, SPACES);
    if (!spaces.divides) return chosen;
    if (chosen == '\t' && best.joins_lists) return SPACES;
    if (chosen == '\t')
        return !best.is_even && spaces.is_even && tabs_only_align(preview) ? SPACES : '\t';
    /* Of the other characters only the comma can lose to spaces, as it may be a decimal mark. */
    if (best.divides && (chosen != ',' || best.flaws <= spaces.flaws)) return chosen;
    const delimiter_score wide = score(preview, WIDE_SPACES);
    return !spaces.is_even && wide.divides && wide.is_even && !wide.flaws ? WIDE_SPACES : SPACES;
}

static bool has_two_tabs_together(const char *line) {
    const text_span text = cmill_text_trim(rest_of_line(line));
    for (size_t i = 1; i < text.size; i++)
        if (text.text[i - 1] == '\t' && text.text[i] == '\t') return true;
    return false;
}

bool cmill_delimiter_has_uneven_tabs(const table_preview *preview) {
    for (size_t i = 0; i < preview->last_row_count; i++)
        if (has_two_tabs_together(preview->last_rows[i])) return !score(preview, '\t').is_even;
    return false;
}
