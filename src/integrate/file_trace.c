/* Gathers running integrals and thinned samples while a file is read, and then writes them as NPY,
 * CSV and SVG. */
#include "integrate/file_trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t cmill_trace_memory(size_t lines, bool has_running, bool has_plot) {
    return (has_running ? (2 * lines + 1) * sizeof(store_block) : 0) +
           (has_plot ? lines * sizeof(plot_line) : 0);
}

cmill_status cmill_trace_open(file_trace *trace, size_t lines, bool has_running, bool has_plot,
                              line_set *set, cmill_error *error) {
    trace->lines = lines;
    if (has_plot) trace->plots = calloc(lines, sizeof *trace->plots);
    if (has_plot && !trace->plots) return FAIL_MEMORY(error, "a plot");
    if (!has_running) return CMILL_OK;
    trace->sink = (running_sink){cmill_store_put, &trace->store};
    set->sink = &trace->sink;
    return cmill_store_open(&trace->store, lines, error);
}

cmill_status cmill_trace_feed(file_trace *trace, const integral_plan *plan,
                              const line_piece *piece) {
    sample_chunk chunk;
    for (size_t line = 0; line < (trace->plots ? trace->lines : 1); line++) {
        for (size_t done = 0; done < piece->rows; done += chunk.count) {
            const uint64_t row = piece->first_row + done;
            read_chunk(piece, line, done, &trace->origins[line], &chunk);
            if (trace->plots) cmill_plot_feed(&trace->plots[line], plan, &chunk, row == 0);
            for (size_t i = 0; i < chunk.count && line == 0 && trace->store.columns; i++)
                cmill_store_put(&trace->store, trace->lines, row + i, 1,
                                (interval_totals){.area = chunk.x[i]});
        }
    }
    return trace->store.status;
}

void cmill_trace_close(file_trace *trace) {
    cmill_store_close(&trace->store);
    free(trace->plots);
}

/* ---- Running integrals ---- */

/* What the steps of writing are given. */
typedef struct {
    file_trace *trace;
    const line_set *set;
    const file_axis *axis;
    const file_results *results;
    text_output csv;
    double last_x;
    bool has_begun, has_ended; /* whether the CSV has reached its first limit, and its last */
} trace_writer;

/* Writes a name as a quoted cell. A spreadsheet would take some names for formulas, unless an
 * apostrophe comes first. */
static void add_name(text_output *csv, const char *name) {
    const char first = name[strspn(name, " ")];
    const bool is_formula = first && strchr("=+-@", first);
    const char *quote = is_formula || strpbrk(name, ",;\"") || *name == '#' ? "\"" : "";
    cmill_text_output_add(csv, "%s%s", quote, is_formula ? "'" : "");
    for (; *name; name++) cmill_text_output_add(csv, *name == '"' ? "\"%c" : "%c", *name);
    cmill_text_output_add(csv, "%s", quote);
}

/* Writes a row of the CSV. `values` is NULL for zeros. */
static void add_row(trace_writer *writer, double x, const double *values) {
    const file_axis *axis = writer->axis;
    const int64_t origin = axis->text_origin ? axis->text_origin : (int64_t)axis->gaps.origin;
    int64_t whole;
    if (origin > 0 && x == trunc(x) && fabs(x) < 0x1p62 &&
        !__builtin_add_overflow(origin, (int64_t)x, &whole))
        cmill_text_output_add(&writer->csv, "%" PRId64, whole);
    else
        cmill_text_output_add(
            &writer->csv, "%s",
            cmill_number_text(x * x_scale(writer->set->plan) + axis->offset, 17).text);
    for (size_t line = 0; line < writer->trace->lines; line++)
        cmill_text_output_add(&writer->csv, ",%s",
                              values ? cmill_number_text(values[line], 17).text : "0");
    cmill_text_output_add(&writer->csv, "\n");
}

/* Writes the row of a sample if it lies between the limits, and the row of any limit that it has
 * passed. */
static void add_sample(trace_writer *writer, double x, const double *values) {
    const interval_line *first = writer->set->interval_lines;
    const double direction = first->direction < 0 ? -1 : 1;
    if (writer->has_ended || is_after(first->from, x, direction)) return;
    if (!writer->has_begun && is_after(x, first->from, direction))
        add_row(writer, first->from, NULL);
    writer->has_begun = true;
    writer->has_ended = is_after(x, first->to, direction);
    if (!writer->has_ended)
        add_row(writer, x, values);
    else if (!is_same_x(writer->last_x, first->to))
        add_row(writer, first->to, writer->trace->values);
    writer->last_x = x;
}

/* Writes the block of the store that starts at `row`. `running` is scratch for its integrals. */
static cmill_status write_block(trace_writer *writer, uint64_t row, size_t rows, double *running) {
    running_store *store = &writer->trace->store;
    const size_t lines = writer->trace->lines;
    TRY(cmill_store_read(store, row));
    for (size_t i = 0; i < rows; i++) {
        for (size_t line = 0; line < lines; line++)
            running[i * lines + line] = integral_of(writer->set->plan, store->blocks[line][i],
                                                    writer->set->interval_lines[line].baseline);
        if (writer->csv.file) add_sample(writer, store->blocks[lines][i].area, running + i * lines);
    }
    TRY(writer->csv.status);
    return cmill_results_put_running(writer->results, row * lines, rows * lines, running,
                                     store->error);
}

static cmill_status write_running(trace_writer *writer, uint64_t rows, api_call *call) {
    const size_t lines = writer->trace->lines;
    TRY(cmill_store_finish(&writer->trace->store, rows));
    if (writer->csv.file) {
        add_name(&writer->csv, writer->results->x_name);
        for (size_t line = 0; line < lines; line++) {
            cmill_text_output_add(&writer->csv, ",");
            add_name(&writer->csv, writer->results->names[line]);
        }
        cmill_text_output_add(&writer->csv, "\n");
    }
    double *running = calloc(max_u64(lines, 1) * STORE_BLOCK_ROWS, sizeof *running);
    if (!running) return FAIL_MEMORY(call->error, "running integrals");
    cmill_call_begin_stage(call, "writing", "rows", rows);
    cmill_status status = CMILL_OK;
    for (uint64_t row = 0; row < rows && status == CMILL_OK; row += STORE_BLOCK_ROWS) {
        status = write_block(writer, row, min_u64(rows - row, STORE_BLOCK_ROWS), running);
        if (status == CMILL_OK) status = cmill_call_report(call, row);
    }
    free(running);
    return status == CMILL_OK && writer->csv.file ? cmill_text_output_flush(&writer->csv) : status;
}

/* ---- The plot ---- */

static const char *time_unit_name(double seconds) {
    if (seconds == 60) return "minutes";
    if (seconds == 3600) return "hours";
    if (seconds == 86400) return "days";
    return seconds == 1 ? "seconds" : "the unit of time";
}

static cmill_status write_plot(const trace_writer *writer, cmill_error *error) {
    const file_trace *trace = writer->trace;
    text_output svg = {.file = writer->results->plot, .error = error};
    cmill_plot_begin(&svg, trace->lines);
    for (size_t line = 0; line < trace->lines; line++) {
        plot_caption caption = {.name = writer->results->names[line],
                                .value = trace->values[line],
                                .from = NAN,
                                .to = NAN,
                                .offset = writer->axis->offset};
        if (writer->set->plan->by_intervals) {
            const interval_line *own = &writer->set->interval_lines[line];
            caption.baseline = own->baseline;
            caption.from = own->from;
            caption.to = own->to;
        }
        cmill_plot_panel(&svg, line, &trace->plots[line], writer->set->plan, &caption);
    }
    char unit[80] = "";
    const double seconds = fmax(writer->axis->options->time_unit, 1);
    if (writer->axis->has_times)
        snprintf(unit, sizeof unit, ", in %s from the first sample", time_unit_name(seconds));
    cmill_plot_end(&svg, trace->lines, writer->results->x_name, unit);
    return cmill_text_output_flush(&svg);
}

cmill_status cmill_trace_write(file_trace *trace, const line_set *set, const file_axis *axis,
                               const file_results *results, uint64_t rows, api_call *call) {
    trace_writer writer = {.trace = trace,
                           .set = set,
                           .axis = axis,
                           .results = results,
                           .csv = {.file = results->running_csv, .error = call->error},
                           .last_x = NAN};
    if (trace->store.columns) TRY(write_running(&writer, rows, call));
    return trace->plots ? write_plot(&writer, call->error) : CMILL_OK;
}
