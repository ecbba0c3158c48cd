/* The commands `quin new`, `quin show` and `quin run`. A Quin record is 48 bytes that describe one
 * integration job and hold its result. */
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "os/output_file.h"
#include "os/signals.h"

#include <inttypes.h>
#include <string.h>

/* ---- Files of records, taken a batch at a time ---- */

typedef cmill_status record_visitor(invocation *use, void *state, uint64_t index,
                                    cmill_quin *record);

static cmill_status open_records(const invocation *use, input_file *file) {
    if (strcmp(use->operands[0], "-") == 0)
        return FAIL_INPUT(use->error, "Quin records cannot come from standard input; give a file");
    TRY(cmill_input_open(file, use->operands[0], use->error));
    if (file->size % sizeof(cmill_quin) == 0) return CMILL_OK;
    cmill_input_close(file);
    return FAIL_DAMAGED(use->error,
                        PATH_FORMAT " has %" PRIu64
                                    " bytes, which is not a whole number of 48-byte "
                                    "Quin records; check that it is the right file, and whole",
                        file->path, file->size);
}

/* Calls `visit` for each record of the file. Unless `copy` is NULL, it then writes the records
 * there, with any changes that the visitor made. */
static cmill_status visit_records(invocation *use, const input_file *file, record_visitor *visit,
                                  void *state, const output_file *copy) {
    cmill_quin records[1024];
    for (uint64_t offset = 0; offset < file->size; offset += sizeof records) {
        const size_t size = min_u64(sizeof records, file->size - offset);
        TRY(cmill_input_read(file, records, size, offset, use->error));
        for (size_t i = 0; i < size / sizeof *records; i++)
            TRY(visit(use, state, offset / sizeof *records + i, &records[i]));
        if (copy) TRY(cmill_output_write(copy, records, size, offset, use->error));
    }
    return CMILL_OK;
}

static cmill_status open_output(const invocation *use, output_file *output) {
    const char *path;
    TRY(read_output_path(use, "--out", &path));
    defer_stop_signals();
    return cmill_output_open(output, path, use->error);
}

static cmill_status report_records(const invocation *use, const char *verb, uint64_t count,
                                   bool has_run_stats) {
    note_outputs_written(option_value(use, "--out"), NULL);
    if (!use->json) {
        print_text("%s %" PRIu64 " job%s\n", verb, count, count == 1 ? "" : "s");
        return CMILL_OK;
    }
    json_t *result = json_pack("{s:I}", "jobs", (json_int_t)count);
    return print_json(use, has_run_stats ? with_run_stats(use, result) : result);
}

/* ---- quin new ---- */

static cmill_status read_new_record(const invocation *use, cmill_quin *record) {
    cmill_quin_job job = {.struct_size = sizeof job};
    uint64_t opcode = 0;
    double dx = 0;
    TRY(read_integer(use, "--id", 0, UINT64_MAX, &job.id));
    TRY(read_integer(use, "--opcode", 0, UINT8_MAX, &opcode));
    TRY(read_integer(use, "--offset", 0, UINT64_MAX, &job.offset));
    TRY(read_real(use, "--dx", &dx));
    job.opcode = (uint32_t)opcode;
    job.dx = (float)dx;
    return cmill_quin_pack_job(&job, record, use->error);
}

static cmill_status make_new(invocation *use) {
    cmill_quin record;
    TRY(read_new_record(use, &record));
    output_file output = {0};
    cmill_status status = open_output(use, &output);
    if (status == CMILL_OK)
        status = cmill_output_write(&output, &record, sizeof record, 0, use->error);
    if (status == CMILL_OK) status = cmill_outputs_commit(&output, 1, use->error);
    cmill_output_close(&output);
    return status == CMILL_OK ? report_records(use, "wrote", 1, false) : status;
}

/* ---- quin show ---- */

static cmill_status show_record(invocation *use, void *unused, uint64_t index, cmill_quin *record) {
    (void)unused;
    static const char *const names[] = {"subject", "predicate", "object",
                                        "context", "metadata",  "parity"};
    static const char *const rules[] = {[CMILL_QUIN_PARITY_FIVE] = "five",
                                        [CMILL_QUIN_PARITY_FOUR] = "four",
                                        [CMILL_QUIN_PARITY_UNSET] = "unset",
                                        [CMILL_QUIN_PARITY_BAD] = "bad"};
    const uint64_t words[] = {record->subject, record->predicate, record->object,
                              record->context, record->metadata,  record->parity};
    const double result = cmill_quin_extract_result(record);
    const char *rule = rules[cmill_quin_check_parity(record)];
    if (use->json) {
        print_text(index ? ", {" : "{");
        for (size_t i = 0; i < COUNT_OF(words); i++)
            print_text("\"%s\": \"%016" PRIx64 "\", ", names[i], words[i]);
        print_text("\"result\": %s, \"parity_rule\": \"%s\"}", format_json_double(result).text,
                   rule);
        return CMILL_OK;
    }
    if (index == 0) {
        for (size_t i = 0; i < COUNT_OF(names); i++) print_text("%-17s", names[i]);
        print_text("rule   result\n");
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) print_text("%016" PRIx64 " ", words[i]);
    print_text("%-6s %s\n", rule, format_double(result).text);
    return CMILL_OK;
}

static cmill_status show(invocation *use) {
    input_file file;
    TRY(open_records(use, &file));
    if (use->json) print_text("{\"records\": [");
    const cmill_status status = visit_records(use, &file, show_record, NULL, NULL);
    cmill_input_close(&file);
    if (!use->json || status != CMILL_OK) return status;
    print_text("], ");
    return print_json_rest(use, json_object());
}

/* ---- quin run ---- */

typedef struct {
    const char *data; /* the path of the samples */
    uint64_t size;
    uint64_t devices; /* a bit for each device that any job has used */
    uint64_t index;   /* of the current record */
    /* Every job may warn of the same bad sample, so those warnings are counted, and one is printed
     * at the end for them all. */
    uint64_t jobs_warned, first_warned;
    cmill_error first_warning;
} job_runner;

/* Holds back a warning about the samples, which it knows by their path at the start. Any other
 * warning, such as one about a device, is printed as usual. */
static bool hold_warning_of_samples(const char *message, void *state) {
    job_runner *runner = state;
    cmill_error start;
    cmill_error_format(&start, "%.300s: ", runner->data);
    if (strncmp(message, start.message, strlen(start.message)) != 0) return false;
    runner->jobs_warned++;
    if (runner->jobs_warned == 1) {
        runner->first_warned = runner->index;
        cmill_error_format(&runner->first_warning, "%s", message);
    }
    return true;
}

static void warn_of_samples(const job_runner *runner) {
    if (runner->jobs_warned == 0) return;
    cmill_error warning;
    cmill_error_format(&warning, "%s, in the job of record %" PRIu64, runner->first_warning.message,
                       runner->first_warned);
    if (runner->jobs_warned > 1)
        cmill_error_format(&warning, "%s; %" PRIu64 " jobs in all have such a sample",
                           warning.message, runner->jobs_warned);
    print_warning(warning.message);
}

static cmill_status name_record_in_error(const invocation *use, uint64_t index,
                                         cmill_status status) {
    if (status == CMILL_OK || status == CMILL_CANCELLED) return status;
    cmill_error_reword(use->error, PATH_FORMAT ", record %" PRIu64 " (counting from 0): %s",
                       use->operands[0], index, use->error->message);
    return status;
}

static cmill_status check_record(invocation *use, void *unused, uint64_t index,
                                 cmill_quin *record) {
    (void)unused;
    cmill_quin_job job = {.struct_size = sizeof job};
    return name_record_in_error(use, index, cmill_quin_extract_job(record, &job, use->error));
}

static cmill_status run_record(invocation *use, void *state, uint64_t index, cmill_quin *record) {
    job_runner *runner = state;
    runner->index = index;
    TRY(name_record_in_error(
        use, index,
        cmill_quin_run(use->context, record, runner->data, runner->size, &use->run, use->error)));
    runner->devices |= use->run.devices;
    use->run.devices = runner->devices;
    return CMILL_OK;
}

/* Checks every record, and then runs them. The output may replace the file of records, but not the
 * file of samples. */
static cmill_status run_records(invocation *use, input_file *file, output_file *output) {
    job_runner runner = {.data = option_value(use, "--data")};
    TRY(read_integer(use, "--size", 1, INT64_MAX, &runner.size));
    TRY(visit_records(use, file, check_record, NULL, NULL));
    input_file data;
    TRY(cmill_input_open(&data, runner.data, use->error));
    cmill_input_close(&data);
    TRY(open_output(use, output));
    TRY(cmill_output_check_not_input(output, data.identity, use->error));
    use->hold_warning = hold_warning_of_samples;
    use->hold_state = &runner;
    const cmill_status status = visit_records(use, file, run_record, &runner, output);
    use->hold_warning = NULL;
    use->hold_state = NULL;
    TRY(status);
    warn_of_samples(&runner);
    cmill_input_close(file); /* Not every file system of Windows can replace an open file. */
    return cmill_outputs_commit(output, 1, use->error);
}

static cmill_status run(invocation *use) {
    input_file file;
    TRY(open_records(use, &file));
    output_file output = {0};
    const cmill_status status = run_records(use, &file, &output);
    cmill_output_close(&output);
    cmill_input_close(&file);
    return status == CMILL_OK ? report_records(use, "ran", file.size / sizeof(cmill_quin), true)
                              : status;
}

const command quin_new_command = {
    .name = "quin new",
    .summary = "Write a Quin record of one integration job",
    .options =
        (const option[]){
            {"--id", "N", "the job's number", OPTION_REQUIRED},
            {"--opcode", "N", "0x50 or 0x54 for simpson13, 0x51 for trapezoid", OPTION_REQUIRED},
            {"--offset", "B", "where the samples begin in their file", OPTION_REQUIRED},
            {"--dx", "H", "the step, which is stored as a float32", OPTION_REQUIRED},
            {"--out", "FILE", "where to write the record", OPTION_REQUIRED},
            {0},
        },
    .ignores_device = true,
    .run = make_new,
};

const command quin_show_command = {
    .name = "quin show",
    .summary = "List the words, results and parity of Quin records",
    .operands = {"FILE"},
    .ignores_device = true,
    .run = show,
};

const command quin_run_command = {
    .name = "quin run",
    .summary = "Run the jobs of Quin records, and store their results",
    .operands = {"FILE"},
    .options =
        (const option[]){
            {"--data", "SAMPLES", "a raw file of float32", OPTION_REQUIRED},
            {"--out", "FILE", "where to write the records; it may be their own file",
             OPTION_REQUIRED},
            {"--size", "B", "bytes to take from each job's offset (default: the rest)", 0},
            {0},
        },
    .run = run,
};
