/* Chooses between two builds of a CPU kernel by timing them. */
#include "os/builds.h"

#include "base/util.h"
#include "os/clock.h"

#include <math.h>

/* A job that will take fewer seconds than this is not worth timing the builds for. The timing takes
 * about 1% of it. */
#define MIN_TIMED_JOB_SECONDS 0.02

/* Each build is timed this many times, and its best time counts. The first trial finds the caches
 * cold and the vector units powered down, and any trial may be interrupted. */
enum { TRIALS = 4 };

const void *cmill_race_kernels(const kernel_build *builds, cpu_features features,
                               kernel_trial *trial, double job_seconds) {
    const void *candidates[2];
    size_t count = 0;
    for (; builds->needs != CPU_PORTABLE && count < COUNT_OF(candidates); builds++)
        if (build_runs_on(builds, features)) candidates[count++] = builds->kernel;
    if (count == 0) return builds->kernel; /* the portable build */
    if (count == 1 || job_seconds < MIN_TIMED_JOB_SECONDS) return candidates[0];

    double best[] = {INFINITY, INFINITY};
    for (size_t turn = 0; turn < TRIALS; turn++) {
        for (size_t i = 0; i < count; i++) {
            const double started = monotonic_seconds();
            trial(candidates[i]);
            best[i] = fmin(best[i], monotonic_seconds() - started);
        }
    }
    return best[1] < best[0] ? candidates[1] : candidates[0];
}
