#include "os/builds.h"

#include "base/util.h"
#include "os/clock.h"

#include <math.h>

/* A race takes about 1% of this. */
#define SHORTEST_RACED_JOB 0.02

/* The best turn counts: the first finds cold caches and vector units asleep, and any may be
 * interrupted. */
enum { TURNS = 4 };

const void *cmill_race_kernels(const kernel_build *builds, cpu_features features,
                               kernel_trial *trial, double job_seconds) {
    const void *runners[2];
    size_t count = 0;
    for (; builds->needs != CPU_PORTABLE && count < COUNT_OF(runners); builds++)
        if (build_runs_on(builds, features)) runners[count++] = builds->kernel;
    if (count == 0) return builds->kernel;
    if (count == 1 || job_seconds < SHORTEST_RACED_JOB) return runners[0];

    double best[] = {INFINITY, INFINITY};
    for (size_t turn = 0; turn < TURNS * count; turn++) {
        const double started = monotonic_seconds();
        trial(runners[turn % count]);
        best[turn % count] = fmin(best[turn % count], monotonic_seconds() - started);
    }
    return runners[best[1] < best[0]];
}
