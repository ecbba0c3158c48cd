/* A CPU kernel's builds, and the choice among them. cmake/CpuKernels.cmake makes the lists. */
#ifndef CMILL_OS_BUILDS_H
#define CMILL_OS_BUILDS_H

#include "os/cpu.h"

/* A list has the likeliest to be fastest first, the portable build last, and then a NULL kernel.
 * All give the same answers. */
typedef struct {
    const char *name;
    cpu_features needs;
    const void *kernel;
} kernel_build;

static inline bool build_runs_on(const kernel_build *build, cpu_features features) {
    return (build->needs & ~features) == 0;
}

static inline const void *pick_kernel(const kernel_build *builds, cpu_features features) {
    while (!build_runs_on(builds, features)) builds++;
    return builds->kernel;
}

/* Has a kernel do a fixed piece of work, which should take about 20 microseconds. */
typedef void kernel_trial(const void *kernel);

/* For kernels whose order differs from core to core. Times the first two builds that can run and
 * returns the faster, unless a job of `job_seconds` is too short to gain by it. */
const void *cmill_race_kernels(const kernel_build *builds, cpu_features features,
                               kernel_trial *trial, double job_seconds);

#endif
