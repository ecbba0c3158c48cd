/* The state of the integration of one file. files.c opens the inputs and fills it in, and
 * file_pass.c reads the samples. plan.h defines the terms. */
#ifndef CMILL_INTEGRATE_FILE_JOB_H
#define CMILL_INTEGRATE_FILE_JOB_H

#include "call/call.h"
#include "integrate/file_trace.h"
#include "table/sample_opening.h"
#include "table/sample_reading.h"

/* Where x comes from: nowhere, a column of y's file, a 1-D file, or a file with the shape of y. */
typedef enum { NO_X, X_IN_A_COLUMN, X_ALONG_AXIS, X_LIKE_Y } x_source;

typedef struct {
    api_call *call;
    cmill_integral_files options;
    sample_file y, x;
    x_source x_source;
    integral_plan plan;
    file_results results;
    file_axis x_axis;
    file_trace trace;

    /* `shape` is that of y, without any column of x. In the order of storage, y is a 3-D array of
     * slabs x rows x slab_lines. The rows run along the axis of integration, so each slab holds
     * `slab_lines` whole lines. */
    npy_header shape;
    size_t axis;
    uint64_t slabs, rows, slab_lines; /* `rows` may be UNKNOWN_COUNT until all have been read */

    findings found;
    uint64_t text_lines[FINDING_KINDS]; /* each finding's text line, if its file is text */
    uint64_t progress;

    /* Only file_pass.c sets these. */
    size_t batch; /* samples read at a time */
    line_set set;
    double *running;
    line_results lines;
    pages memory;
} file_job;

/* Reads and integrates the whole file. It leaves the number of rows, the findings and the results
 * in `job`. */
cmill_status cmill_file_pass(file_job *job);

/* Returns a namer that describes a position by its file, and by its text line or array index. */
position_namer cmill_file_position_namer(const file_job *job);

#endif
