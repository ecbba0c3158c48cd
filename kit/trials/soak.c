/* Makes CUDA's resident kernel start and exit in every way that it can, at the card's real
 * occupancy. It exits after 2 s of work, after 50 ms without any, and when another kind of job
 * arrives. */
#include "os/clock.h"
#include "trials.h"

#include <stdlib.h>
#include <string.h>

/* A job repeats a few work units, so that it fills a card though the CPU scans each only once. */
enum { DISTINCT_UNITS = 8, PAUSE_NS = 60000000, NONCES_PER_REPEAT = 4096 };

typedef struct {
    cmill_context *context;
    cmill_webcash_job job;
    cmill_webcash_find *finds, expected[DISTINCT_UNITS];
    uint64_t scans;
    uint32_t methods;
} soak_state;

static void scan_and_compare(soak_state *self) {
    cmill_run run = {.struct_size = sizeof run};
    require_ok(cmill_webcash_scan(self->context, &self->job, self->finds, &run, &last_error));
    for (size_t i = 0; i < self->job.unit_count; i++) {
        const cmill_webcash_find *find = &self->finds[i],
                                 *expected = &self->expected[i % DISTINCT_UNITS];
        require(find->nonce == expected->nonce &&
                    memcmp(find->hash, expected->hash, sizeof find->hash) == 0,
                "a find is not the CPU's");
    }
    self->scans++;
    self->methods |= run.methods;
}

static bool cancel_once_started(const cmill_progress *progress, void *unused) {
    (void)unused;
    return progress->done == 0;
}

/* A short scan may end before it can be cancelled. */
static void cancel_a_scan(soak_state *self) {
    cmill_run run = {.struct_size = sizeof run, .progress = cancel_once_started};
    const cmill_status status =
        cmill_webcash_scan(self->context, &self->job, self->finds, &run, &last_error);
    if (status != CMILL_CANCELLED) require_ok(status);
}

static void pause_past_the_idle_limit(soak_state *self) {
    (void)self;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static void run_another_workload(soak_state *self) {
    const float samples[] = {0, 1, 4};
    const uint64_t count = COUNT_OF(samples);
    const cmill_integral_job job = {sizeof job, CMILL_RULE_TRAPEZOID, .dx = 1};
    const cmill_array y = {sizeof y, samples, CMILL_F32, 1, &count, NULL};
    cmill_integral integral = {.struct_size = sizeof integral};
    require_ok(cmill_integrate(self->context, &job, &y, NULL, NULL, &integral, NULL, &last_error));
    require(integral.value == 3, "an integral between two scans is wrong");
}

static void run_phase(soak_state *self, void (*between_scans)(soak_state *), double seconds) {
    const double started = monotonic_seconds();
    do {
        if (between_scans) between_scans(self);
        scan_and_compare(self);
    } while (monotonic_seconds() - started < seconds);
}

void soak(const char *device, uint64_t seconds, uint64_t nonces) {
    const size_t count = DISTINCT_UNITS * divide_up(nonces, NONCES_PER_REPEAT);
    cmill_webcash_unit *units = allocate(count * sizeof *units);
    for (size_t i = 0; i < count; i++)
        units[i] = (cmill_webcash_unit){.midstate = {i % DISTINCT_UNITS}, .prefix_size = 512};
    soak_state self = {.context = open_context(device),
                       .job = {.struct_size = sizeof self.job,
                               .units = units,
                               .unit_count = DISTINCT_UNITS,
                               .difficulty = 8,
                               .count = nonces},
                       .finds = allocate(count * sizeof *self.finds)};
    cmill_context *cpu = open_context("cpu");
    require_ok(cmill_webcash_scan(cpu, &self.job, self.expected, NULL, &last_error));
    cmill_context_destroy(cpu);
    self.job.unit_count = count;

    scan_and_compare(&self);
    run_phase(&self, NULL, (double)seconds / 2);
    run_phase(&self, pause_past_the_idle_limit, (double)seconds / 6);
    run_phase(&self, cancel_a_scan, (double)seconds / 6);
    run_phase(&self, run_another_workload, (double)seconds / 6);
    print_figure((double)self.scans, "scans",
                 self.methods & CMILL_METHOD_RING ? "with the ring" : "without the ring");
    cmill_context_destroy(self.context);
    free(self.finds);
    free(units);
}
