/* The command `integrate`, which turns its options into one call of cmill_integrate_file and prints
 * the result. */
#include "base/element.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/failure.h"
#include "framework/output.h"
#include "framework/progress.h"
#include "os/signals.h"
#include "os/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const rule_names[] = {
    [CMILL_RULE_SIMPSON] = "simpson",     [CMILL_RULE_SIMPSON13] = "simpson13",
    [CMILL_RULE_SIMPSON38] = "simpson38", [CMILL_RULE_TRAPEZOID] = "trapezoid",
    [CMILL_RULE_ROMBERG] = "romberg",     NULL,
};

/* ---- Options ---- */

static cmill_status read_job(const invocation *use, cmill_integral_job *job) {
    size_t rule = CMILL_RULE_SIMPSON;
    TRY(read_choice(use, "--rule", rule_names, &rule));
    job->rule = (cmill_rule)rule;
    const bool has_column = option_value(use, "--x"), has_file = option_value(use, "--x-file");
    if (has_column + has_file + (option_value(use, "--dx") != NULL) > 1)
        return FAIL_INPUT(use->error, "give only one of --dx, --x and --x-file");
    job->dx = has_column || has_file ? 0 : 1;
    TRY(read_real(use, "--dx", &job->dx));

    const char *axis = option_value(use, "--axis");
    char *rest = NULL;
    const long number = axis ? strtol(axis, &rest, 10) : -1;
    if (axis &&
        (rest == axis || *rest || number < -CMILL_MAX_DIMENSIONS || number > CMILL_MAX_DIMENSIONS))
        return FAIL_INPUT(use->error,
                          "--axis " QUOTED_FORMAT " is not valid; give one such as 0 or -1", axis);
    job->axis = (int32_t)number;
    return CMILL_OK;
}

/* Reads an option whose value is one character, or else one of `names`, which stands for the
 * character at the same place in `characters`. */
static cmill_status read_character(const invocation *use, const char *name,
                                   const char *const *names, const char *characters,
                                   char *character) {
    const char *text = option_value(use, name);
    if (!text) return CMILL_OK;
    if (strcmp(text, "\\t") == 0) text = "\t";
    *character = *text;
    if (strlen(text) == 1) return CMILL_OK;
    size_t index = 0;
    TRY(read_choice(use, name, names, &index));
    *character = characters[index];
    return CMILL_OK;
}

static cmill_status read_text_options(const invocation *use, cmill_integral_files *files) {
    TRY(read_character(use, "--delimiter",
                       (const char *[]){"comma", "semicolon", "tab", "space", NULL}, ",;\t ",
                       &files->delimiter));
    TRY(read_character(use, "--decimal", (const char *[]){"point", "comma", NULL}, ".,",
                       &files->decimal));
    files->encoding = option_value(use, "--encoding");
    files->comment = option_value(use, "--comment");
    if (files->comment && strcmp(files->comment, "none") == 0) files->comment = "";
    TRY(read_integer(use, "--first-line", 1, INT64_MAX, &files->first_line));
    return read_integer(use, "--last-line", 1, INT64_MAX, &files->last_line);
}

static cmill_status read_files(const invocation *use, cmill_integral_files *files,
                               const char *columns[MAX_OPTIONS]) {
    files->y = use->operands[0];
    files->x = option_value(use, "--x-file");
    files->x_column = option_value(use, "--x");
    files->y_columns = columns;
    for (size_t i = 0; i < use->given_count; i++)
        if (strcmp(use->given[i].option->name, "--y") == 0)
            columns[files->y_column_count++] = use->given[i].value;
    TRY(read_output_path(use, "--out", &files->values));
    TRY(read_output_path(use, "--cumulative", &files->running));
    TRY(check_not_standard_stream(use, "--cumulative", !files->values));
    const char *type = option_value(use, "--dtype");
    files->type = type ? cmill_element_named(type) : 0;
    if (type && !files->type)
        return FAIL_INPUT(
            use->error, "--dtype " QUOTED_FORMAT " is not valid; give one of " ELEMENT_NAMES, type);
    TRY(read_integer(use, "--offset", 0, INT64_MAX, &files->offset));
    TRY(read_integer(use, "--size", 1, INT64_MAX, &files->size));
    return read_text_options(use, files);
}

/* ---- Results ---- */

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

/* Prints `numbers`, which have the shape of `array`, as nested JSON lists. */
static void print_nested(const cmill_integral_results *array, const double *numbers) {
    for (uint64_t i = 0, count = count_lines(array); i < count; i++) {
        if (i > 0) print_text(", ");
        for (size_t left = count_starts(array, i); left > 0; left--) print_text("[");
        print_text("%s", format_json_double(numbers[i]).text);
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

/* Prints the result, as text or as JSON. `array` is NULL if the values went to a file. */
static cmill_status print_result(const invocation *use, cmill_rule rule,
                                 const cmill_integral *integral,
                                 const cmill_integral_results *array) {
    const bool has_estimate = !isnan(integral->error_estimate);
    if (!use->json) {
        if (array) print_plain(array);
        if (has_estimate && can_redraw() && !option_value(use, "--quiet") && fflush(stdout) == 0)
            fprintf(stderr, "%serror estimate: %.2g\n",
                    array && array->dimensions == 0 ? "" : "largest ", integral->error_estimate);
        return CMILL_OK;
    }
    print_text("{");
    if (array) {
        print_text("\"value\": ");
        print_nested(array, array->values);
        print_text(", ");
    }
    if (has_estimate) {
        print_text("\"error_estimate\": ");
        print_nested(array ? array : &(cmill_integral_results){0},
                     array ? array->error_estimates : &integral->error_estimate);
        print_text(", ");
    }
    return print_json_rest(
        use, with_run_stats(use, json_pack("{s:I, s:s}", "samples", (json_int_t)integral->samples,
                                           "rule", rule_names[rule])));
}

static cmill_status integrate(invocation *use) {
    cmill_integral_job job = {.struct_size = sizeof job};
    cmill_integral_files files = {.struct_size = sizeof files, .map = true};
    const char *columns[MAX_OPTIONS];
    TRY(read_job(use, &job));
    TRY(read_files(use, &files, columns));
    expect_mapped_files(files.y, files.x);
    if (files.values || files.running) defer_stop_signals();

    cmill_integral integral = {.struct_size = sizeof integral};
    cmill_integral_results *array = NULL;
    TRY(cmill_integrate_file(use->context, &job, &files, files.values ? NULL : &array, &integral,
                             &use->run, use->error));
    note_outputs_written(files.values, files.running);
    stop_deferring_signals();
    const cmill_status status = print_result(use, job.rule, &integral, array);
    cmill_free(array);
    return status;
}

const command integrate_command = {
    .name = "integrate",
    .summary = "Integrate the samples of a raw, NPY or text file, or of standard input (-)",
    .operands = {"FILE"},
    .options =
        (const option[]){
            {"--rule", "simpson|simpson13|simpson38|trapezoid|romberg",
             "how to integrate (default: simpson)", 0},
            {"--dx", "H", "the step between samples (default: 1)", 0},
            {"--x", "COLUMN", "the column of x, by name or by number from 1", OPTION_ONCE},
            {"--x-file", "FILE", "x, 1-D or shaped like the samples", OPTION_ONCE},
            {"--y", "COLUMN", "a column to integrate; repeat it for several", OPTION_IN_ORDER},
            {"--axis", "A", "the axis of an array (default: -1, the last)", 0},
            {"--out", "OUT.npy", "write the value there instead of printing it", 0},
            {"--cumulative", "OUT.npy", "write the running integrals there", 0},
            {"--dtype", "f16|f32|f64|i8|i16|i32|i64|u8|u16|u32|u64",
             "the type of raw samples (default: the extension)", 0},
            {"--offset", "B", "raw bytes to skip (default: 0)", 0},
            {"--size", "B", "raw bytes to take (default: the rest)", 0},
            {"--encoding", "NAME", "the encoding of text (default: UTF-8, UTF-16 or cp1252)", 0},
            {"--delimiter", "D", "comma, semicolon, tab, space or a character (default: detected)",
             0},
            {"--decimal", "point|comma", "the decimal mark of text (default: detected)", 0},
            {"--comment", "TEXT", "what begins a comment, or none (default: # % ! or //)", 0},
            {"--first-line", "N", "the line where the data begin (default: detected)", 0},
            {"--last-line", "N", "the line where they end (default: the last)", 0},
            {0},
        },
    .run = integrate,
};
