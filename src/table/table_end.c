/* Reads the text below a table's run of samples. Closing words are passed over there, but a second
 * run is an error, since either one could be the data. */
#include "base/error.h"
#include "table/column_name.h"
#include "table/table_state.h"

#include <inttypes.h>

typedef struct {
    uint64_t first_line; /* of the text below the data, or 0 */
    shown_text first_text;
    uint64_t doubtful_line; /* the first row there that might be data, or 0 */
    line_run second_run;
    bool follows_heading; /* a row with a word for each column stands just above that run */
} table_end;

/* A single row under a heading of its own is a summary, unless the data are hardly longer. */
static bool has_second_run(const text_table *table, const table_end *end) {
    return end->second_run.rows > (end->follows_heading && table->run.rows > 2 ? 1 : 0);
}

static cmill_status read_rest(text_table *table, table_end *end, cmill_error *error) {
    const text_row *row = &table->row;
    other_runs *others = &table->layout.top.others;
    others->current = (line_run){0};
    for (;;) {
        bool found;
        TRY(cmill_table_next_row(table, &found, error));
        if (!found) return CMILL_OK;
        if (row->filled == 0) continue;
        const row_verdict verdict = cmill_row_judge(&table->layout.shape, &table->text.window, row);
        const bool is_first = end->first_line == 0;
        if (is_first) {
            end->first_line = row->line;
            end->first_text = cmill_text_shown(cmill_text_trim(rest_of_line(row->start)));
        }
        if (!is_first && verdict.kind == ROW_OF_SAMPLES && verdict.has_figures) {
            extend_run(&end->second_run, row->line);
        } else if (verdict.kind == ROW_OF_TEXT) {
            if (has_second_run(table, end)) return CMILL_OK;
            end->second_run = (line_run){0};
            end->follows_heading = verdict.fits && verdict.filled > 1 && verdict.values == 0;
        }
        cmill_other_runs_note(others, &verdict, row->line);
        if (!end->doubtful_line && (verdict.has_figures || (is_first && verdict.fits)))
            end->doubtful_line = row->line;
    }
}

#define TWO_RUNS                                                                                   \
    "two runs of rows, lines %" PRIu64 " to %" PRIu64 " and lines %" PRIu64 " to %" PRIu64         \
    "; choose one with --first-line %" PRIu64 " --last-line %" PRIu64 " or --first-line %" PRIu64  \
    " --last-line %" PRIu64
#define LINES_OF(a, b)                                                                             \
    (a).first, (a).last, (b).first, (b).last, (a).first, (a).last, (b).first, (b).last

cmill_status cmill_table_read_end(text_table *table, cmill_error *error) {
    table->has_ended = true;
    table_end end = {0};
    TRY(read_rest(table, &end, error));
    const line_run run = table->run, other = table->layout.top.others.longest;
    if (has_second_run(table, &end))
        return FAIL_ROW(error, run.rows,
                        "line %" PRIu64 ": '%s' is not a sample, so there are " TWO_RUNS,
                        end.first_line, end.first_text.text, LINES_OF(run, end.second_run));
    /* Numbers of another shape are settings or a summary only if they are far fewer. */
    const bool is_apart = other.last < run.first || other.first > run.last;
    if (is_apart && other.rows > 1 && 2 * other.rows >= run.rows && !table->request.last_line) {
        const bool is_above = other.first < run.first;
        const line_run upper = is_above ? other : run, lower = is_above ? run : other;
        return FAIL_INPUT(error, "there are " TWO_RUNS, LINES_OF(upper, lower));
    }
    if (!end.doubtful_line) return CMILL_OK;
    cmill_error warning;
    cmill_error_format(&warning,
                       "line %" PRIu64 " might be data, but the data are taken to end at line "
                       "%" PRIu64 "; --last-line makes that sure",
                       end.doubtful_line, run.last);
    cmill_table_warn(table, &warning);
    return CMILL_OK;
}
