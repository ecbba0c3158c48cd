/* The jobs that `bench` times. */
#ifndef CMILL_CLI_COMMANDS_BENCH_JOBS_H
#define CMILL_CLI_COMMANDS_BENCH_JOBS_H

#include "checkmill.h"

/* The settings and the result of timing one job on one device. */
typedef struct {
    cmill_context *context;
    cmill_device_info device;
    cmill_error *error;
    double seconds;     /* how long to measure */
    uint32_t ergo_rows; /* of the table to scan; 0 for one that suits the device */

    double done;      /* the work so far, in the job's unit */
    double spent;     /* the seconds that it took */
    uint32_t methods; /* the CMILL_METHOD_ bits that the library reported */
    char job[80];     /* what was measured, in words */
} measurement;

typedef struct {
    const char *workload, *name, *unit;
    cmill_status (*measure)(measurement *self);
    bool is_cpu_only;
} bench_job;

/* The list ends with an empty entry. */
extern const bench_job bench_jobs[];

#endif
