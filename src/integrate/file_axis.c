/* Places limits that are given as text, and looks for a gap among the steps of x. */
#include "integrate/file_axis.h"

#include "table/values.h"

#include <inttypes.h>
#include <stdlib.h>

/* A step is a gap if it is more than this many times the usual one. */
#define TIMES_THE_USUAL_STEP 20.0

static cmill_status place_limit(const file_axis *axis, const char *option, const char *text,
                                double *limit, double *rest, cmill_error *error) {
    const sample_file *file = axis->file;
    if (!text) {
        *limit -= (double)axis->text_origin;
        return CMILL_OK;
    }
    if (file->text && file->request.table.x_count > 0) {
        if (cmill_table_place(file->text, text, limit)) return CMILL_OK;
    } else {
        char *end;
        const long long whole = strtoll(text, &end, 10);
        if (!*end && whole > INT64_MIN && whole < INT64_MAX) *rest = rounding_loss(whole);
        powers_of_ten powers;
        cmill_powers_of_ten_fill(&powers);
        if (cmill_number_read_string(&powers, text, limit)) return CMILL_OK;
    }
    return FAIL_INPUT(error, "%s " QUOTED_FORMAT " is not valid; give %s", option, text,
                      axis->has_times ? "a time that is written as those of x are, or a number "
                                        "that counts from the first of them"
                                      : "a number such as 2.5");
}

cmill_status cmill_axis_start(file_axis *axis, integral_plan *plan, cmill_error *error) {
    const cmill_integral_files *options = axis->options;
    if (axis->file->text) {
        const table_facts facts = cmill_table_facts(axis->file->text);
        axis->has_times = facts.has_times;
        axis->text_origin = facts.x_origin;
        /* Each column of x counts from a first value of its own, and the plan has only one. */
        if (facts.width > 1 && options->x && (facts.has_times || facts.x_origin) &&
            (has_limits(plan) || options->from_text || options->to_text))
            return FAIL_INPUT(error, "limits in time need a single column of x");
    }
    if (options->time_unit != 0 && !axis->has_times)
        return FAIL_INPUT(error, "--time-unit needs an x of dates or times; %s",
                          plan->dx != 0 ? "give --dx in the unit that you want"
                                        : "for a column of seconds, give --time-format %s");
    if (options->time_format && !axis->has_times)
        return FAIL_INPUT(error, "--time-format needs a column of text in --x or --x-file");
    plan->x_origin = axis->offset = (double)axis->text_origin;
    TRY(place_limit(axis, "--from", options->from_text, &plan->from, &plan->from_rest, error));
    return place_limit(axis, "--to", options->to_text, &plan->to, &plan->to_rest, error);
}

static int compare_steps(const void *a, const void *b) {
    const double one = *(const double *)a, other = *(const double *)b;
    return (one > other) - (one < other);
}

/* Takes the median of the first steps. */
static void find_usual_step(file_axis *axis) {
    qsort(axis->first_steps, axis->step_count, sizeof(double), compare_steps);
    axis->usual_step = axis->first_steps[(axis->step_count - 1) / 2];
}

/* Notes the step from `from` to `x` that ends at `row`, if it is the longest between the limits. */
static void note_long_step(file_axis *axis, const integral_plan *plan, double from, double x,
                           uint64_t row) {
    if (fabs(x - from) <= axis->longest_step) return;
    const double direction = x > from ? 1 : -1, offset = axis->offset - plan->x_origin;
    if (direction * (x + offset - plan->from) <= 0 || direction * (plan->to - (from + offset)) <= 0)
        return;
    axis->longest_step = fabs(x - from);
    axis->longest_row = row;
    if (axis->file->text) axis->longest_line = cmill_table_line_of(axis->file->text, row);
}

/* A gap is far longer than the step before it or the one after it. A step that only continues a
 * steady growth, as in a sweep by decades, is none. */
static void follow_steps(file_axis *axis, const integral_plan *plan, const sample_chunk *chunk,
                         uint64_t row) {
    for (size_t i = 0; i < chunk->count; i++) {
        const double step = fabs(chunk->x[i] - axis->last_x);
        if (step == 0) continue;
        if (step > 12 * axis->last_step)
            note_long_step(axis, plan, axis->last_x, chunk->x[i], row + i);
        else if (axis->last_step > 12 * step)
            note_long_step(axis, plan,
                           axis->last_x - copysign(axis->last_step, chunk->x[i] - axis->last_x),
                           axis->last_x, row + i - 1);
        if (axis->step_count < STEPS_KEPT) {
            axis->first_steps[axis->step_count++] = step;
            if (axis->step_count == STEPS_KEPT) find_usual_step(axis);
        }
        axis->last_x = chunk->x[i];
        axis->last_step = step;
    }
}

/* Passes over as many rows from `row` on as could not hold a gap, and returns the next. Samples
 * that together span less than a gap have none between them, if x keeps its direction. So only
 * every eighth x is read. */
static size_t skip_short_steps(file_axis *axis, const line_piece *piece, size_t row) {
    enum { STRIDE = 8 };
    if (axis->step_count < STEPS_KEPT || piece->x.type != CMILL_F64) return row;
    const double gap = fmax(TIMES_THE_USUAL_STEP * axis->usual_step, axis->longest_step);
    if (axis->last_step > gap) return row;
    const size_t first = row;
    double last_x = axis->last_x, x;
    for (; row + STRIDE <= piece->rows; row += STRIDE, last_x = x) {
        memcpy(&x, sample_at(piece->x, row + STRIDE - 1, 0), sizeof x);
        if (!(fabs(x - last_x) <= gap)) break;
    }
    if (row == first) return row;
    memcpy(&x, sample_at(piece->x, row - 2, 0), sizeof x);
    axis->last_step = fabs(last_x - x);
    axis->last_x = last_x;
    return row;
}

void cmill_axis_feed(file_axis *axis, const integral_plan *plan, const line_piece *piece) {
    sample_chunk chunk;
    for (size_t row = skip_short_steps(axis, piece, 0); row < piece->rows;
         row = skip_short_steps(axis, piece, row + chunk.count)) {
        read_x_of_chunk(piece, 0, row, &axis->origin, &chunk);
        if (piece->first_row + row == 0) {
            axis->first_x = axis->last_x = chunk.x[0];
            axis->offset += origin_of(piece->x.type, axis->origin);
        }
        follow_steps(axis, plan, &chunk, piece->first_row + row);
    }
}

/* The left and right rules get no warning, since long steps are what they are chosen for. */
static void warn_of_gap(file_axis *axis, const integral_plan *plan, api_call *call) {
    if (axis->step_count < 2 || plan->max_gap != 0 || plan->rule == CMILL_RULE_LEFT ||
        plan->rule == CMILL_RULE_RIGHT)
        return;
    find_usual_step(axis);
    const double usual = axis->usual_step;
    if (axis->longest_step <= TIMES_THE_USUAL_STEP * usual) return;
    cmill_error warning;
    cmill_error_format(&warning,
                       PATH_FORMAT ": a gap of %.6g, where the usual step is %.6g, ends at %s "
                                   "%" PRIu64 " and is integrated across; --max-gap leaves it out, "
                                   "and --rule left suits a log that is written on change",
                       axis->file->bytes.file.path, axis->longest_step, usual,
                       axis->longest_line ? "line" : "sample",
                       axis->longest_line ? axis->longest_line : axis->longest_row);
    cmill_call_warn(call, warning.message);
}

void cmill_axis_report(file_axis *axis, const integral_plan *plan, api_call *call,
                       cmill_integral *integral) {
    warn_of_gap(axis, plan, call);
    const cmill_integral_files *options = axis->options;
    if (options->time_unit > 1 && options->time_format && strcmp(options->time_format, "%s") == 0 &&
        (options->from_text || options->to_text))
        cmill_call_warn(
            call,
            "the limits are taken as values of x's column, in seconds, and not in the --time-unit");
    if (plan->dx != 0) axis->last_x = (double)(integral->samples - 1) * plan->dx;
    integral->first_x =
        isnan(plan->from) ? axis->first_x + axis->offset : plan->from + plan->x_origin;
    integral->last_x = isnan(plan->to) ? axis->last_x + axis->offset : plan->to + plan->x_origin;
    integral->time_unit = axis->has_times ? fmax(axis->options->time_unit, 1) : 0;
}
