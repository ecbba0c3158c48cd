/* The outputs that show how a file's integral came about: its running integrals, when they are
 * summed by intervals, and its plot. They are for a file that is one table of a few lines. */
#ifndef CMILL_INTEGRATE_FILE_TRACE_H
#define CMILL_INTEGRATE_FILE_TRACE_H

#include "integrate/file_axis.h"
#include "integrate/file_results.h"
#include "integrate/line_set.h"
#include "integrate/plot.h"
#include "integrate/running_store.h"

/* A zeroed struct traces nothing, and may be closed. */
typedef struct {
    size_t lines;
    running_store store; /* it has no columns unless running integrals are wanted */
    running_sink sink;
    plot_line *plots; /* NULL unless a plot is wanted */
    uint64_t origins[CMILL_MAX_Y_COLUMNS];
    double values[CMILL_MAX_Y_COLUMNS]; /* the caller puts the integrals here */
} file_trace;

/* Returns the bytes that a trace allocates. */
uint64_t cmill_trace_memory(size_t lines, bool has_running, bool has_plot);

/* Starts a trace. If it has running integrals, it becomes the sink of `set`. */
cmill_status cmill_trace_open(file_trace *trace, size_t lines, bool has_running, bool has_plot,
                              line_set *set, cmill_error *error);

/* Takes a piece that has every line, after the set has. */
cmill_status cmill_trace_feed(file_trace *trace, const integral_plan *plan,
                              const line_piece *piece);

/* Writes the outputs, once the set has finished lines of `rows` rows. */
cmill_status cmill_trace_write(file_trace *trace, const line_set *set, const file_axis *axis,
                               const file_results *results, uint64_t rows, api_call *call);

void cmill_trace_close(file_trace *trace);

#endif
