/* The command `bench`, which times the jobs of bench_jobs.h on each selected device and prints a
 * table of their rates. */
#include "commands/bench_jobs.h"
#include "commands/job_commands.h"
#include "framework/arguments.h"
#include "framework/output.h"
#include "framework/progress.h"
#include "os/clock.h"
#include "os/environment.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SECONDS = 3600 };

static bool is_wanted(const bench_job *job, const char *wanted) {
    return !wanted || strcmp(wanted, job->workload) == 0 || strcmp(wanted, job->name) == 0;
}

static cmill_status read_settings(const invocation *use, measurement *settings) {
    const bench_job *job = bench_jobs;
    while (job->name && !is_wanted(job, use->operands[0])) job++;
    if (!job->name)
        return FAIL_INPUT(use->error,
                          "unknown workload " QUOTED_FORMAT
                          "; give webcash, ergo, bittensor, integrate or plaid",
                          use->operands[0]);
    *settings = (measurement){.error = use->error, .seconds = 1};
    TRY(read_seconds(use, "--seconds", &settings->seconds));
    if (settings->seconds > (double)MAX_SECONDS)
        return FAIL_INPUT(use->error, "--seconds is out of range; give more than 0 and at most %d",
                          MAX_SECONDS);
    uint64_t rows = 0;
    TRY(read_integer(use, "--rows", 1, UINT32_MAX, &rows));
    settings->ergo_rows = (uint32_t)rows;
    return CMILL_OK;
}

/* Shows how many of the wanted jobs come before `job`. The table is printed only when it is
 * complete, so this is all that the user sees while waiting. */
static void show_progress(const invocation *use, const bench_job *job, double started) {
    cmill_progress progress = {.struct_size = sizeof progress,
                               .stage = "measuring",
                               .unit = "jobs",
                               .seconds = monotonic_seconds() - started};
    for (const bench_job *each = bench_jobs; each->name; each++) {
        if (!is_wanted(each, use->operands[0])) continue;
        progress.total++;
        if (each < job) progress.done++;
    }
    use->run.progress(&progress, use->run.user);
}

/* These are the optional ways in which a GPU can do a job. A job that used one is measured again
 * with it switched off, and may then use the next. */
static const struct method {
    uint32_t bit;
    const char *with, *without; /* what is added to the description of the job */
    const char *switched_off;   /* the tuning that turns it off */
} methods[] = {
    {.bit = CMILL_METHOD_RING,
     .with = ", ring",
     .without = ", ordinary launches",
     .switched_off = "ring=0"},
    {.bit = CMILL_METHOD_TENSOR,
     .with = ", tensor cores",
     .without = ", fused kernel",
     .switched_off = "tensor=0"},
    {.bit = CMILL_METHOD_SGEMM,
     .with = ", cuBLAS",
     .without = ", fused kernel",
     .switched_off = "tensor=0,sgemm=0"},
};

static void add_result(json_t **results, const bench_job *job, const measurement *taken,
                       const char *way) {
    *results =
        with_item(*results, json_pack("{s:s, s:s, s:f, s:s, s:s+}", "workload", job->name, "device",
                                      taken->device.id, "rate", taken->done / taken->spent, "unit",
                                      job->unit, "job", taken->job, way));
}

/* Measures a job in a context of its own, so that nothing of it stays on the device during the next
 * job. `more_tuning` is added to $CHECKMILL_TUNING. */
static cmill_status measure_once(const invocation *use, const bench_job *job,
                                 const char *more_tuning, measurement *taken) {
    const char *given = cmill_environment("CHECKMILL_TUNING");
    char tuning[1024];
    snprintf(tuning, sizeof tuning, "%.1000s,%s", given ? given : "", more_tuning);
    cmill_options options = use->settings;
    options.devices = taken->device.id;
    options.tuning = tuning;
    TRY(cmill_context_create(&options, &taken->context, use->error));
    const cmill_status status = job->measure(taken);
    cmill_context_destroy(taken->context);
    return status;
}

static cmill_status measure_job(const invocation *use, const bench_job *job, measurement settings,
                                json_t **results) {
    measurement taken = settings;
    TRY(measure_once(use, job, "", &taken));
    const char *way = "";
    for (const struct method *each = methods; each < methods + COUNT_OF(methods); each++) {
        if (!(taken.methods & each->bit)) continue;
        add_result(results, job, &taken, each->with);
        taken = settings;
        TRY(measure_once(use, job, each->switched_off, &taken));
        way = each->without;
    }
    add_result(results, job, &taken, way);
    return CMILL_OK;
}

static cmill_status measure_device(const invocation *use, measurement settings, json_t **results) {
    const double started = monotonic_seconds();
    for (const bench_job *job = bench_jobs; job->name; job++) {
        if (!is_wanted(job, use->operands[0])) continue;
        if (job->is_cpu_only && !settings.device.isa) continue;
        show_progress(use, job, started);
        TRY(measure_job(use, job, settings, results));
    }
    return CMILL_OK;
}

static const char *text_of(const json_t *result, const char *key) {
    return json_string_value(json_object_get(result, key));
}

static void print_table(const json_t *results) {
    const char *const layout = "%-11s %-9s %-18s %s\n";
    print_text(layout, "workload", "device", "rate", "job");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const figure_text rate =
            format_rate(json_real_value(json_object_get(result, "rate")), text_of(result, "unit"));
        print_text(layout, text_of(result, "workload"), text_of(result, "device"), rate.text,
                   text_of(result, "job"));
    }
}

static cmill_status bench(invocation *use) {
    measurement settings;
    TRY(read_settings(use, &settings));
    TRY(cmill_context_require_devices(use->context, use->error));
    json_t *results = json_array();
    cmill_status status = CMILL_OK;
    for (uint32_t i = 0; i < cmill_device_count(use->context) && status == CMILL_OK; i++) {
        settings.device = describe_device(use, i);
        if (settings.device.selected) status = measure_device(use, settings, &results);
    }
    if (status == CMILL_OK && results && json_array_size(results) == 0)
        status = FAIL_INPUT(use->error, "the search runs on the CPU alone; give --device cpu");
    if (status == CMILL_OK && !results) return FAIL_MEMORY(use->error, "the result");
    if (status == CMILL_OK && use->json)
        return print_json(use, with_member(json_object(), "results", results));
    if (status == CMILL_OK) print_table(results);
    json_decref(results);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "Measure webcash, ergo, bittensor, integrate and plaid, or one of them",
    .operands = {"[WORKLOAD]"},
    .options =
        (const option[]){
            {"--seconds", "S", "how long to run each job (default: 1)", 0},
            {"--rows", "N",
             "the Ergo table to scan (default: mainnet's on a card, else what builds in that time)",
             0},
            {0},
        },
    .run = bench,
};
