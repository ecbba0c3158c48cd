/* Sets up a synthetic job for each workload, and times it through the public API. */
#include "commands/bench_jobs.h"

#include "base/error.h"
#include "commands/bench_index.h"
#include "os/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool time_remains(const cmill_progress *progress, void *user) {
    const measurement *self = user;
    return progress->done == 0 || self->spent + progress->seconds < self->seconds;
}

typedef cmill_status timed_call(measurement *self, void *job, cmill_run *run);

/* Repeats a call until the time is up, and then cancels the call that is running. */
static cmill_status repeat_for_the_time(measurement *self, timed_call *call, void *job) {
    do {
        cmill_run run = {.struct_size = sizeof run, .progress = time_remains, .user = self};
        const cmill_status status = call(self, job, &run);
        if (status != CMILL_CANCELLED) TRY(status);
        self->done += (double)run.done;
        self->spent += run.seconds;
        self->methods |= run.methods;
    } while (self->spent < self->seconds);
    return CMILL_OK;
}

/* Measures a call. A GPU first gets two warm-up runs that do not count, since its clocks rise
 * slowly. It needs the second because a driver may compile a kernel again when launches grow. */
static cmill_status repeat(measurement *self, timed_call *call, void *job) {
    const int warm_up_runs = self->device.isa ? 0 : 2;
    for (int i = 0; i < warm_up_runs; i++) {
        measurement warm_up = *self;
        warm_up.seconds = fmin(self->seconds, 0.25);
        TRY(repeat_for_the_time(&warm_up, call, job));
    }
    return repeat_for_the_time(self, call, job);
}

enum { WEBCASH_UNITS = 2048 };

static cmill_status scan_webcash(measurement *self, void *job, cmill_run *run) {
    cmill_webcash_find finds[WEBCASH_UNITS];
    return cmill_webcash_scan(self->context, job, finds, run, self->error);
}

static cmill_status measure_webcash(measurement *self) {
    cmill_webcash_unit units[WEBCASH_UNITS];
    for (uint32_t i = 0; i < WEBCASH_UNITS; i++) units[i] = (cmill_webcash_unit){{i}, 512};
    cmill_webcash_job job = {
        .struct_size = sizeof job, .units = units, .unit_count = WEBCASH_UNITS, .difficulty = 36};
    snprintf(self->job, sizeof self->job, "%d work units", WEBCASH_UNITS);
    return repeat(self, scan_webcash, &job);
}

static cmill_status scan_bittensor(measurement *self, void *job, cmill_run *run) {
    cmill_bittensor_find find;
    return cmill_bittensor_scan(self->context, job, &find, run, self->error);
}

static cmill_status measure_bittensor(measurement *self) {
    const uint8_t key[32] = {1};
    uint8_t prefix[CMILL_BITTENSOR_PREFIX_SIZE];
    TRY(cmill_bittensor_prepare(1, key, key, key, prefix, self->error));
    cmill_bittensor_job job = {
        .struct_size = sizeof job, .prefix = prefix, .difficulty = UINT64_MAX, .count = UINT64_MAX};
    snprintf(self->job, sizeof self->job, "one challenge");
    return repeat(self, scan_bittensor, &job);
}

/* Returns whether the device is a real GPU, and neither the CPU nor a GPU emulated in software. */
static bool is_card(const measurement *self) {
    return !self->device.isa && !self->device.software;
}

enum { ERGO_HEIGHT = 1900000 };

/* A card scans mainnet's table if it can build one in this time. */
#define MAX_MAINNET_BUILD_SECONDS 30.0

/* Returns the rows of the largest table that surely fits on the device, up to mainnet's size. */
static uint32_t max_rows(const measurement *self) {
    const uint64_t bytes = self->device.software ? 512 * MIB : self->device.memory / 4 * 3;
    return (uint32_t)min_u64(bytes / 32, cmill_ergo_rows(ERGO_HEIGHT));
}

/* Returns the rows of the tables whose building is timed. */
static uint32_t built_rows(const measurement *self) {
    return (uint32_t)min_u64(is_card(self) ? 1 << 25 : 1 << 20, max_rows(self));
}

static cmill_status build_table(measurement *self, void *table, cmill_run *run) {
    return cmill_ergo_table_build(table, ERGO_HEIGHT, built_rows(self), run, self->error);
}

static cmill_status measure_ergo_table(measurement *self) {
    cmill_ergo_table *table;
    TRY(cmill_ergo_table_create(self->context, &table, self->error));
    const cmill_status status = repeat(self, build_table, table);
    cmill_ergo_table_destroy(table);
    snprintf(self->job, sizeof self->job, "tables of %u rows", built_rows(self));
    return status;
}

static cmill_status scan_table(measurement *self, void *table, cmill_run *run) {
    const cmill_ergo_job job = {.struct_size = sizeof job,
                                .height = ERGO_HEIGHT,
                                .rows = self->ergo_rows,
                                .target[31] = 1,
                                .count = UINT64_MAX};
    cmill_ergo_solution *solutions;
    size_t count;
    const cmill_status status =
        cmill_ergo_scan(self->context, table, &job, &solutions, &count, run, self->error);
    cmill_free(solutions);
    return status;
}

/* Chooses the size of the table to scan, from a short trial of how fast the device builds rows. */
static cmill_status choose_ergo_rows(measurement *self) {
    measurement trial = *self;
    trial.seconds = 0.05;
    TRY(measure_ergo_table(&trial));
    const double rate = trial.done / trial.spent;
    if (is_card(self) && rate * MAX_MAINNET_BUILD_SECONDS >= cmill_ergo_rows(ERGO_HEIGHT))
        self->ergo_rows = max_rows(self);
    else
        self->ergo_rows = (uint32_t)fmin(fmax(rate * self->seconds, 1024), max_rows(self));
    return CMILL_OK;
}

static cmill_status measure_ergo_scan(measurement *self) {
    if (self->ergo_rows == 0) TRY(choose_ergo_rows(self));
    cmill_ergo_table *table;
    TRY(cmill_ergo_table_create(self->context, &table, self->error));
    cmill_status status =
        cmill_ergo_table_build(table, ERGO_HEIGHT, self->ergo_rows, NULL, self->error);
    if (status == CMILL_OK) status = repeat(self, scan_table, table);
    cmill_ergo_table_destroy(table);
    const bool is_smaller = self->ergo_rows < cmill_ergo_rows(ERGO_HEIGHT);
    snprintf(self->job, sizeof self->job, "a table of %s%s",
             cmill_size_text((uint64_t)32 * self->ergo_rows).text,
             is_smaller ? " (mainnet's is larger, and slower)" : "");
    return status;
}

/* The samples take more room than most CPU caches have. */
enum { SAMPLES = (1 << 26) + 1 };

static cmill_status integrate_samples(measurement *self, void *samples, cmill_run *run) {
    const cmill_integral_job job = {
        .struct_size = sizeof job, .rule = CMILL_RULE_SIMPSON13, .dx = 1};
    const cmill_array y = {.struct_size = sizeof y,
                           .data = samples,
                           .type = CMILL_F32,
                           .dimensions = 1,
                           .shape = (const uint64_t[]){SAMPLES}};
    cmill_integral integral = {.struct_size = sizeof integral};
    return cmill_integrate(self->context, &job, &y, NULL, NULL, &integral, run, self->error);
}

static cmill_status measure_integrate(measurement *self) {
    pages memory = {0};
    TRY(cmill_pages_reserve(&memory, SAMPLES * sizeof(float), "the benchmark", self->error));
    float *samples = (void *)memory.data;
    for (uint32_t i = 0; i < SAMPLES; i++) samples[i] = (float)(i % 1024);
    const cmill_status status = repeat(self, integrate_samples, samples);
    cmill_pages_release(&memory);
    snprintf(self->job, sizeof self->job, "256 MiB of float32 in memory");
    return status;
}

enum { CENTROIDS = 16384, WIDTH = 128 };

/* A card needs many launches in a call to reach its steady rate. */
enum { VECTORS_FOR_A_CARD = 1 << 21, VECTORS_FOR_A_CPU = 1 << 14 };

typedef struct {
    cmill_matrix vectors;
    int64_t *codes;
    cmill_plaid_codebook *codebook;
} assignment_job;

static cmill_status assign_vectors(measurement *self, void *state, cmill_run *run) {
    const assignment_job *job = state;
    return cmill_plaid_assign(job->codebook, &job->vectors, job->codes, NULL, run, self->error);
}

/* Fills in random vectors that cluster around one direction, as token vectors do. */
static void fill_clustered(float *values, size_t count, uint64_t seed) {
    for (size_t i = 0; i < count; i++) values[i] = 0.08F + 0.06F * next_random_float(&seed);
}

static cmill_status measure_assign(measurement *self) {
    const size_t count = is_card(self) ? VECTORS_FOR_A_CARD : VECTORS_FOR_A_CPU;
    const size_t centroid_elements = (size_t)CENTROIDS * WIDTH, vector_elements = count * WIDTH;
    pages memory = {0};
    TRY(cmill_pages_reserve(
        &memory, count * sizeof(int64_t) + (centroid_elements + vector_elements) * sizeof(float),
        "the benchmark", self->error));
    assignment_job job = {.codes = (void *)memory.data};
    float *elements = (void *)(job.codes + count);
    fill_clustered(elements, centroid_elements, 1);
    fill_clustered(elements + centroid_elements, vector_elements, 2);
    const cmill_matrix centroids = {
        .struct_size = sizeof centroids, .data = elements, .rows = CENTROIDS, .columns = WIDTH};
    job.vectors = centroids;
    job.vectors.data = elements + centroid_elements;
    job.vectors.rows = count;
    cmill_status status =
        cmill_plaid_codebook_create(self->context, &centroids, &job.codebook, NULL, self->error);
    if (status == CMILL_OK) status = repeat(self, assign_vectors, &job);
    cmill_plaid_codebook_destroy(job.codebook);
    cmill_pages_release(&memory);
    snprintf(self->job, sizeof self->job, "%d centroids of width %d", CENTROIDS, WIDTH);
    return status;
}

static cmill_status search_queries(measurement *self, void *state, cmill_run *run) {
    const bench_index *made = state;
    cmill_plaid_results results = {.struct_size = sizeof results};
    const cmill_status status =
        cmill_plaid_index_search(made->index, &made->queries, NULL, &results, run, self->error);
    cmill_free(results.hits);
    return status;
}

static cmill_status measure_search(measurement *self) {
    bench_index made;
    cmill_status status = make_bench_index(self->context, &made, self->error);
    if (status == CMILL_OK) status = repeat(self, search_queries, &made);
    release_bench_index(&made);
    snprintf(self->job, sizeof self->job, "%d generated documents of %d tokens", BENCH_DOCUMENTS,
             BENCH_LENGTH);
    return status;
}

const bench_job bench_jobs[] = {
    {.workload = "webcash", .name = "webcash", .unit = "hashes", .measure = measure_webcash},
    {.workload = "ergo", .name = "ergo-table", .unit = "rows", .measure = measure_ergo_table},
    {.workload = "ergo", .name = "ergo-scan", .unit = "hashes", .measure = measure_ergo_scan},
    {.workload = "bittensor", .name = "bittensor", .unit = "hashes", .measure = measure_bittensor},
    {.workload = "integrate", .name = "integrate", .unit = "samples", .measure = measure_integrate},
    {.workload = "plaid", .name = "assign", .unit = "vectors", .measure = measure_assign},
    {.workload = "plaid",
     .name = "search",
     .unit = "queries",
     .measure = measure_search,
     .is_cpu_only = true},
    {0},
};
