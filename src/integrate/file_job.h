/* The integration of a file: files.c sets it up, and file_pass.c reads it through. */
#ifndef CMILL_INTEGRATE_FILE_JOB_H
#define CMILL_INTEGRATE_FILE_JOB_H

#include "call/call.h"
#include "integrate/file_results.h"
#include "integrate/line_set.h"
#include "table/sample_file.h"

typedef enum { NO_X, X_IN_A_COLUMN, X_ALONG_AXIS, X_LIKE_Y } x_source;

typedef struct {
    api_call *call;
    sample_file y, x;
    x_source x_source;
    integral_plan plan;
    file_results results;

    /* y without its column of x. As stored, it is slabs of rows of lines: each slab has whole
     * lines. */
    npy_header shape;
    size_t axis;
    uint64_t slabs, rows, slab_lines; /* the rows may be unknown until they have been read */

    findings found;
    uint64_t text_lines[FINDING_KINDS]; /* of the findings, where those are in text */
    uint64_t progress;

    /* The pass's own. */
    size_t batch; /* samples read at a time */
    line_set set;
    double *running;
    line_results lines;
    pages memory;
} file_job;

/* Integrates everything, and leaves the rows, the findings and the results. */
cmill_status cmill_file_pass(file_job *job);

place_namer cmill_file_places(const file_job *job);

#endif
