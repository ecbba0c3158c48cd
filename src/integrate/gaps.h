/* Follows the x of one line, to notice a gap that dwarfs the other steps. Such a gap is usually an
 * outage of the logger, and the area across it is a guess. All x are as coordinates.h gives them.
 */
#ifndef CMILL_INTEGRATE_GAPS_H
#define CMILL_INTEGRATE_GAPS_H

#include "integrate/coordinates.h"

enum { STEPS_KEPT = 1023 };

/* A zeroed struct has seen nothing. */
typedef struct {
    uint64_t origin; /* for read_chunk */
    double first_x, last_x, last_step;

    double first_steps[STEPS_KEPT]; /* these give the usual step */
    size_t step_count;
    double usual_step, longest_step; /* the longest is of those far longer than a neighbour */
    uint64_t longest_row;            /* where that step ends */
} gap_finder;

/* Takes the next rows of the piece's first line. The piece must have an x. */
void cmill_gaps_feed(gap_finder *gaps, const integral_plan *plan, const line_piece *piece);

/* Warns of the longest gap, if the plan integrates across one. `path` names the file, or is "".
 * `text_line` is where the gap ends, or 0 if the samples are not text. */
void cmill_gaps_warn(gap_finder *gaps, const integral_plan *plan, const char *path,
                     uint64_t text_line, api_call *call);

#endif
