/* Finds the usual step of x from its first steps, and then the longest step that stands out. */
#include "integrate/gaps.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

/* A step is a gap if it is more than this many times the usual one, and more than that many times
 * the one before or after it. So a steady growth, as in a sweep by decades, has none. */
#define TIMES_THE_USUAL_STEP 20.0
#define TIMES_A_NEIGHBOUR 12.0

static int compare_steps(const void *a, const void *b) {
    const double one = *(const double *)a, other = *(const double *)b;
    return (one > other) - (one < other);
}

/* Takes the median of the first steps. */
static void find_usual_step(gap_finder *gaps) {
    qsort(gaps->first_steps, gaps->step_count, sizeof(double), compare_steps);
    gaps->usual_step = gaps->first_steps[(gaps->step_count - 1) / 2];
}

/* Notes the step from `from` to `to` that ends at `row`, if it is the longest between the limits.
 * `offset` has been subtracted from both. */
static void note_long_step(gap_finder *gaps, const integral_plan *plan, double from, double to,
                           double offset, uint64_t row) {
    if (fabs(to - from) <= gaps->longest_step) return;
    const double direction = to > from ? 1 : -1;
    if (direction * (to + offset - plan->from) <= 0 ||
        direction * (plan->to - (from + offset)) <= 0)
        return;
    gaps->longest_step = fabs(to - from);
    gaps->longest_row = row;
}

/* Looks at each step of up to a chunk of the piece's first rows, and returns how many it took. */
static size_t follow_steps(gap_finder *gaps, const integral_plan *plan, const line_piece *piece) {
    sample_chunk chunk;
    read_x_of_chunk(piece, 0, 0, &gaps->origin, &chunk);
    if (piece->first_row == 0 && chunk.count > 0) gaps->first_x = gaps->last_x = chunk.x[0];
    const double offset = origin_of(piece->x.type, gaps->origin);
    double last_x = gaps->last_x, last_step = gaps->last_step;
    for (size_t i = 0; i < chunk.count; i++) {
        const double x = chunk.x[i], step = fabs(x - last_x);
        if (step == 0) continue;
        if (step > TIMES_A_NEIGHBOUR * last_step)
            note_long_step(gaps, plan, last_x, x, offset, piece->first_row + i);
        else if (last_step > TIMES_A_NEIGHBOUR * step)
            note_long_step(gaps, plan, last_x - copysign(last_step, x - last_x), last_x, offset,
                           piece->first_row + i - 1);
        if (gaps->step_count < STEPS_KEPT) {
            gaps->first_steps[gaps->step_count++] = step;
            if (gaps->step_count == STEPS_KEPT) find_usual_step(gaps);
        }
        last_x = x;
        last_step = step;
    }
    gaps->last_x = last_x;
    gaps->last_step = last_step;
    return chunk.count;
}

/* Returns one x of the first line, which is not its first. */
ALWAYS_INLINE double x_at(sample_view x, size_t row, uint64_t origin) {
    if (is_wide_integer(x.type)) return wide_distance(x, row, 0, origin);
    double value;
    if (x.type == CMILL_F64)
        memcpy(&value, sample_at(x, row, 0), sizeof value);
    else
        cmill_elements_to_f64(&value, sample_at(x, row, 0), x.type, 0, 1);
    return value;
}

/* Passes over some of the piece's first rows that could not hold a gap, and returns how many.
 * Samples that together span less than a gap have none between them, if x keeps its direction. So
 * it reads only every so many x, as suits the latest step. */
static size_t skip_short_steps(gap_finder *gaps, const line_piece *piece) {
    enum { MAX_STRIDE = 64 };
    if (gaps->step_count < STEPS_KEPT) return 0;
    const double gap = fmax(TIMES_THE_USUAL_STEP * gaps->usual_step, gaps->longest_step);
    const size_t stride =
        (size_t)fmin(0.8 * gap / fmax(gaps->usual_step, gaps->last_step), MAX_STRIDE);
    if (stride < 2) return 0;
    const sample_view view = piece->x;
    size_t passed = 0;
    double last_x = gaps->last_x;
    for (; passed + stride <= piece->rows; passed += stride) {
        const double x = x_at(view, passed + stride - 1, gaps->origin);
        if (!(fabs(x - last_x) <= gap)) break;
        last_x = x;
    }
    if (passed == 0) return 0;
    gaps->last_step = fabs(last_x - x_at(view, passed - 2, gaps->origin));
    gaps->last_x = last_x;
    return passed;
}

void cmill_gaps_feed(gap_finder *gaps, const integral_plan *plan, const line_piece *piece) {
    for (size_t row = 0, taken; row < piece->rows; row += taken) {
        const line_piece rest = part_of_piece(piece, row, piece->rows, 0, 1);
        taken = skip_short_steps(gaps, &rest);
        if (taken == 0) taken = follow_steps(gaps, plan, &rest);
    }
}

/* The left and right rules get no warning, since long steps are what they are chosen for. */
void cmill_gaps_warn(gap_finder *gaps, const integral_plan *plan, const char *path,
                     uint64_t text_line, api_call *call) {
    if (gaps->step_count < 2 || plan->max_gap != 0 || plan->rule == CMILL_RULE_LEFT ||
        plan->rule == CMILL_RULE_RIGHT)
        return;
    find_usual_step(gaps);
    if (gaps->longest_step <= TIMES_THE_USUAL_STEP * gaps->usual_step) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       "a gap of %.6g, where the usual step is %.6g, ends at %s %" PRIu64
                       " and is integrated across; --max-gap leaves it out, and --rule left suits "
                       "a log that is written on change",
                       gaps->longest_step, gaps->usual_step, text_line ? "line" : "sample",
                       text_line ? text_line : gaps->longest_row);
    if (*path) cmill_fail_in(&warning, CMILL_ERROR_INPUT, path);
    cmill_call_warn(call, warning.message);
}
