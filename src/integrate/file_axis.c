/* Places limits that are given as text, and reports on a file's x in the file's own terms. */
#include "integrate/file_axis.h"

#include "table/values.h"

#include <stdlib.h>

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

void cmill_axis_feed(file_axis *axis, const integral_plan *plan, const line_piece *piece) {
    const double longest_step = axis->gaps.longest_step;
    cmill_gaps_feed(&axis->gaps, plan, piece);
    if (piece->first_row == 0) axis->offset += origin_of(piece->x.type, axis->gaps.origin);
    if (axis->file->text && axis->gaps.longest_step > longest_step)
        axis->gap_line = cmill_table_line_of(axis->file->text, axis->gaps.longest_row);
}

void cmill_axis_report(file_axis *axis, const integral_plan *plan, api_call *call,
                       cmill_integral *integral) {
    cmill_gaps_warn(&axis->gaps, plan, axis->file->bytes.file.path, axis->gap_line, call);
    const cmill_integral_files *options = axis->options;
    if (options->time_unit > 1 && options->time_format && strcmp(options->time_format, "%s") == 0 &&
        (options->from_text || options->to_text))
        cmill_call_warn(
            call,
            "the limits are taken as values of x's column, in seconds, and not in the --time-unit");
    const double last_x =
        plan->dx != 0 ? (double)(integral->samples - 1) * plan->dx : axis->gaps.last_x;
    integral->first_x =
        isnan(plan->from) ? axis->gaps.first_x + axis->offset : plan->from + plan->x_origin;
    integral->last_x = isnan(plan->to) ? last_x + axis->offset : plan->to + plan->x_origin;
    integral->time_unit = axis->has_times ? fmax(axis->options->time_unit, 1) : 0;
}
