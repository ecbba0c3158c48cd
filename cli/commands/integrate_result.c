/* Prints integrals as bare numbers or as JSON, and describes them to a person at a terminal. */
#include "commands/integrate_result.h"

#include "framework/arguments.h"
#include "framework/output.h"
#include "os/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Counts the dimensions, from the last one back, whose index is 0 at this element. That is how many
 * brackets open before it. */
static size_t count_starts(const cmill_integral_results *array, uint64_t index) {
    size_t starts = 0;
    for (; starts < array->dimensions; starts++) {
        const uint64_t extent = array->shape[array->dimensions - 1 - starts];
        if (index % extent != 0) break;
        index /= extent;
    }
    return starts;
}

static uint64_t count_lines(const cmill_integral_results *array) {
    uint64_t count = 1;
    for (size_t i = 0; i < array->dimensions; i++) count *= array->shape[i];
    return count;
}

/* Prints `numbers`, which have the shape of `array`, as nested JSON lists. NULL is zeros. */
static void print_nested(const cmill_integral_results *array, const double *numbers) {
    for (uint64_t i = 0, count = count_lines(array); i < count; i++) {
        if (i > 0) print_text(", ");
        for (size_t left = count_starts(array, i); left > 0; left--) print_text("[");
        print_text("%s", format_json_double(numbers ? numbers[i] : 0).text);
        for (size_t left = count_starts(array, i + 1); left > 0; left--) print_text("]");
    }
}

/* Prints the values as numpy.loadtxt reads them. A 1-D array is a column, and any other has a line
 * for each row along its last dimension. */
static void print_plain(const cmill_integral_results *array) {
    for (uint64_t i = 0, count = count_lines(array); i < count; i++)
        print_text("%s%c", format_double(array->values[i]).text,
                   array->dimensions < 2 || count_starts(array, i + 1) ? '\n' : ' ');
}

/* Says which columns, span, unit and rule gave the values. */
static void describe(const invocation *use, const integrate_result *result) {
    const cmill_integral *integral = &result->integral;
    const cmill_integral_results *array = result->array;
    /* Names go through cmill_error_format, which makes their control characters harmless. */
    cmill_error name;
    for (uint64_t i = 0; array && array->columns && i < count_lines(array); i++) {
        cmill_error_format(&name, QUOTED_FORMAT, array->columns[i]);
        if (i == 0) fprintf(stderr, "column%s", plural(count_lines(array)));
        fprintf(stderr, " %s%s", name.message, i + 1 < count_lines(array) ? "," : " over ");
    }
    const char *column = option_value(use, "--x"), *unit = option_value(use, "--time-unit");
    cmill_error_format(&name, column ? QUOTED_FORMAT : "%s", column ? column : "x");
    fprintf(stderr, "%s from %.10g to %.10g", name.message, integral->first_x, integral->last_x);
    if (integral->time_unit != 0) fprintf(stderr, " %s after the first sample", unit ? unit : "s");
    fprintf(stderr, "; %" PRIu64 " sample%s; rule %s", integral->samples, plural(integral->samples),
            result->rule);
    if (option_value(use, "--baseline")) fprintf(stderr, "; less a linear baseline");
    const bool is_single = array && array->dimensions == 0;
    if (integral->omitted > 0)
        fprintf(stderr, "; %s%.10g of x left out", is_single ? "" : "up to ", integral->omitted);
    fprintf(stderr, "\n");
    if (!isnan(integral->error_estimate))
        fprintf(stderr, "%serror estimate: %.2g\n", is_single ? "" : "largest ",
                integral->error_estimate);
}

/* Prints a member that has a number for each line, or only the largest if they went to a file. */
static void print_member(const char *key, const cmill_integral_results *array,
                         const double *numbers, double largest) {
    print_text("\"%s\": ", key);
    print_nested(array ? array : &(cmill_integral_results){0}, array ? numbers : &largest);
    print_text(", ");
}

cmill_status print_integral(const invocation *use, const integrate_result *result) {
    const cmill_integral *integral = &result->integral;
    const cmill_integral_results *array = result->array;
    if (!use->json) {
        if (array) print_plain(array);
        if (can_redraw() && !option_value(use, "--quiet") && fflush(stdout) == 0)
            describe(use, result);
        return CMILL_OK;
    }
    print_text("{");
    if (array) print_member("value", array, array->values, 0);
    if (!isnan(integral->error_estimate))
        print_member("error_estimate", array, array ? array->error_estimates : NULL,
                     integral->error_estimate);
    print_member("omitted", array, array ? array->omitted : NULL, integral->omitted);
    if (integral->time_unit == 0 || !(option_value(use, "--x") || option_value(use, "--x-file")))
        print_text("\"span\": [%s, %s], ", format_json_double(integral->first_x).text,
                   format_json_double(integral->last_x).text);
    json_t *rest =
        json_pack("{s:I, s:s}", "samples", (json_int_t)integral->samples, "rule", result->rule);
    if (array && array->columns) {
        json_t *names = json_array();
        for (uint64_t i = 0; i < count_lines(array); i++)
            names = with_item(names, json_string(array->columns[i]));
        rest = with_member(rest, "columns", names);
    }
    return print_json_rest(use, with_run_stats(use, rest));
}
