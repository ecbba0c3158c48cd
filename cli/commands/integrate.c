/* The command `integrate`, which turns its options into one call of cmill_integrate_file. */
#include "base/element.h"
#include "commands/integrate_result.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/failure.h"
#include "framework/progress.h"
#include "os/signals.h"

#include <stdlib.h>
#include <string.h>

static const char *const rule_names[] = {
    [CMILL_RULE_SIMPSON] = "simpson",     [CMILL_RULE_SIMPSON13] = "simpson13",
    [CMILL_RULE_SIMPSON38] = "simpson38", [CMILL_RULE_TRAPEZOID] = "trapezoid",
    [CMILL_RULE_ROMBERG] = "romberg",     [CMILL_RULE_LEFT] = "left",
    [CMILL_RULE_RIGHT] = "right",         NULL,
};

/* ---- Options ---- */

static cmill_status read_gaps_and_baseline(const invocation *use, cmill_integral_job *job) {
    size_t index = 0;
    TRY(read_choice(use, "--missing", (const char *[]){"bridge", "omit", NULL}, &index));
    if (option_value(use, "--missing"))
        job->missing = index == 0 ? CMILL_MISSING_BRIDGE : CMILL_MISSING_OMIT;
    TRY(read_choice(use, "--baseline", (const char *[]){"linear", NULL}, &index));
    if (option_value(use, "--baseline")) job->baseline = CMILL_BASELINE_LINEAR;
    return read_real(use, "--max-gap", &job->max_gap);
}

static cmill_status read_job(const invocation *use, cmill_integral_job *job) {
    size_t rule = CMILL_RULE_SIMPSON;
    TRY(read_choice(use, "--rule", rule_names, &rule));
    job->rule = (cmill_rule)rule;
    const bool has_column = option_value(use, "--x"), has_file = option_value(use, "--x-file");
    if (has_column + has_file + (option_value(use, "--dx") != NULL) > 1)
        return FAIL_INPUT(use->error, "give only one of --dx, --x and --x-file");
    TRY(read_gaps_and_baseline(use, job));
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

static cmill_status read_time_options(const invocation *use, cmill_integral_files *files) {
    static const double seconds[] = {1, 60, 3600, 86400};
    size_t unit = 0;
    TRY(read_choice(use, "--time-unit", (const char *[]){"s", "min", "h", "d", NULL}, &unit));
    if (option_value(use, "--time-unit")) files->time_unit = seconds[unit];
    files->date_column = option_value(use, "--date");
    files->time_format = option_value(use, "--time-format");
    files->from_text = option_value(use, "--from");
    files->to_text = option_value(use, "--to");
    return CMILL_OK;
}

/* Reads an output that is written besides the result. */
static cmill_status read_side_output(const invocation *use, const char *name, const char **path) {
    TRY(read_output_path(use, name, path));
    return check_not_standard_stream(use, name, !option_value(use, "--out"));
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
    TRY(read_side_output(use, "--cumulative", &files->running));
    TRY(read_side_output(use, "--cumulative-csv", &files->running_csv));
    TRY(read_side_output(use, "--plot", &files->plot));
    if (!option_value(use, "--rule")) files->flags = CMILL_INTEGRAL_CAUTIOUS;
    TRY(read_time_options(use, files));
    const char *type = option_value(use, "--dtype");
    files->type = type ? cmill_element_named(type) : 0;
    if (type && !files->type)
        return FAIL_INPUT(
            use->error, "--dtype " QUOTED_FORMAT " is not valid; give one of " ELEMENT_NAMES, type);
    TRY(read_integer(use, "--offset", 0, INT64_MAX, &files->offset));
    TRY(read_integer(use, "--size", 1, INT64_MAX, &files->size));
    return read_text_options(use, files);
}

/* ---- The command ---- */

static cmill_status integrate(invocation *use) {
    cmill_integral_job job = {.struct_size = sizeof job};
    cmill_integral_files files = {.struct_size = sizeof files, .map = true};
    const char *columns[MAX_OPTIONS];
    TRY(read_job(use, &job));
    TRY(read_files(use, &files, columns));
    expect_mapped_files(files.y, files.x);
    /* A stop signal's message has room for two names, so it gives the first two. */
    const char *outputs[] = {files.values, files.running, files.running_csv, files.plot};
    size_t output_count = 0;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (outputs[i]) outputs[output_count++] = outputs[i];
    if (output_count > 0) defer_stop_signals();

    integrate_result result = {.rule = rule_names[job.rule],
                               .integral.struct_size = sizeof result.integral};
    TRY(cmill_integrate_file(use->context, &job, &files, files.values ? NULL : &result.array,
                             &result.integral, &use->run, use->error));
    note_outputs_written(outputs[0], output_count > 1 ? outputs[1] : NULL);
    stop_deferring_signals();
    const cmill_status status = print_integral(use, &result);
    cmill_free(result.array);
    return status;
}

const command integrate_command = {
    .name = "integrate",
    .summary = "Integrate the samples of a text, NPY, WAV or raw file, or of standard input (-)",
    .operands = {"FILE"},
    .options =
        (const option[]){
            {"--rule", "simpson|simpson13|simpson38|trapezoid|romberg|left|right",
             "how to integrate (default: simpson)", 0},
            {"--dx", "H", "the step between samples (default: 1, or a WAV's own)", 0},
            {"--x", "COLUMN", "the column of x, by name or by number from 1", OPTION_ONCE},
            {"--x-file", "FILE", "x, 1-D or shaped like the samples", OPTION_ONCE},
            {"--y", "COLUMN", "a column to integrate, or all; repeat it for several",
             OPTION_IN_ORDER},
            {"--date", "COLUMN", "the column of dates, if --x has only times of day", OPTION_ONCE},
            {"--time-format", "FORMAT", "how times are written, as for strptime", 0},
            {"--time-unit", "s|min|h|d", "the unit that times become (default: s)", 0},
            {"--from", "X", "the x to start at (default: the first)", OPTION_ONCE},
            {"--to", "X", "the x to end at (default: the last)", OPTION_ONCE},
            {"--baseline", "linear", "subtract the straight line between the two ends", 0},
            {"--missing", "bridge|omit", "join a missing sample's neighbours, or leave a gap", 0},
            {"--max-gap", "X", "leave out intervals longer than this", 0},
            {"--axis", "A", "the axis of an array (default: -1, the last)", 0},
            {"--out", "OUT.npy", "write the value there instead of printing it", 0},
            {"--cumulative", "OUT.npy", "write the running integrals there", 0},
            {"--cumulative-csv", "OUT.csv", "write x and the running integrals there, as text", 0},
            {"--plot", "OUT.svg", "draw what was integrated there", 0},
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
            {"--last-line", "N", "the line where they end (default: detected)", 0},
            {0},
        },
    .run = integrate,
};
