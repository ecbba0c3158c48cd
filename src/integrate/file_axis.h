/* Follows the x of a file's first line: it places the limits on it, finds its ends, and notices a
 * gap that dwarfs the other steps. */
#ifndef CMILL_INTEGRATE_FILE_AXIS_H
#define CMILL_INTEGRATE_FILE_AXIS_H

#include "integrate/gaps.h"
#include "table/sample_file.h"

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    const sample_file *file; /* the one that x comes from, or y's if there is an even step */
    const cmill_integral_files *options;

    bool has_times;
    int64_t text_origin; /* what the reader of text has subtracted from x */
    double offset;       /* all that has been subtracted from x */
    gap_finder gaps;
    uint64_t gap_line; /* the text line at which the longest gap ends, or 0 */
} file_axis;

/* Sets the plan's limits in the terms of the x that is read. Call it when the first rows have been
 * read, and before they are summed. */
cmill_status cmill_axis_start(file_axis *axis, integral_plan *plan, cmill_error *error);

/* Takes the next rows of the first line, which have just been read. It needs an x. */
void cmill_axis_feed(file_axis *axis, const integral_plan *plan, const line_piece *piece);

/* Warns of a gap, and fills in the members of `integral` that describe x. */
void cmill_axis_report(file_axis *axis, const integral_plan *plan, api_call *call,
                       cmill_integral *integral);

#endif
