/* Chooses among the builds of a CPU kernel. A build is the kernel compiled for one set of CPU
 * features. cmake/CpuKernels.cmake compiles them, and writes a list of them for each kernel. */
#ifndef CMILL_OS_BUILDS_H
#define CMILL_OS_BUILDS_H

#include "os/cpu.h"

/* This is one entry of a list of builds. A list starts with the build that is likeliest to be
 * fastest, ends with the portable one, and is terminated by a NULL kernel. All the builds give the
 * same answers. */
typedef struct {
    const char *name;
    cpu_features needs;
    const void *kernel;
} kernel_build;

static inline bool build_runs_on(const kernel_build *build, cpu_features features) {
    return (build->needs & ~features) == 0;
}

/* Returns the kernel of the first build that runs on a CPU with these features. */
static inline const void *pick_kernel(const kernel_build *builds, cpu_features features) {
    while (!build_runs_on(builds, features)) builds++;
    return builds->kernel;
}

/* Runs a kernel on a fixed piece of work, which should take about 20 microseconds. */
typedef void kernel_trial(const void *kernel);

/* Chooses a build of a kernel whose fastest build differs from one kind of core to another. It
 * times the first two builds that can run, other than the portable one, and returns the faster. If
 * a job of `job_seconds` is too short to gain by that, it returns the first. */
const void *cmill_race_kernels(const kernel_build *builds, cpu_features features,
                               kernel_trial *trial, double job_seconds);

#endif
