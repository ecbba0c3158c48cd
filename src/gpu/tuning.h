/* The GPU settings that the user can override with cmill_options.tuning. Most are upper limits on
 * sizes that otherwise adapt to the device. */
#ifndef CMILL_GPU_TUNING_H
#define CMILL_GPU_TUNING_H

#include "checkmill/core.h"

typedef struct {
    uint64_t group;      /* most threads in a group */
    uint64_t launch;     /* most nonces, vectors or samples in a launch */
    uint64_t piece;      /* most rows of a table in a launch or upload */
    uint64_t shard;      /* most bytes of a table in one buffer */
    uint64_t winners;    /* most winners that one launch can report */
    uint64_t upload;     /* 1 to build tables on the CPU and upload them */
    uint64_t ring;       /* 0 for ordinary launches where a kernel could stay resident */
    uint64_t sgemm;      /* 1 to use a matrix library instead of the fused kernel */
    uint64_t tensor;     /* 1 for the kernels that use tensor cores */
    uint64_t fetch;      /* bytes that a cache should fetch for a read; 0 for the driver's choice */
    uint64_t launch_ms;  /* how long a launch should take */
    uint64_t start_ms;   /* `auto` leaves a job to the CPU unless a GPU could save this much */
    uint64_t timeout_ms; /* a device that is silent for this long has hung */
} gpu_tuning;

/* Sets the defaults, and then the settings in `list`, which is like "group=64,launch=1000". */
cmill_status cmill_tuning_parse(gpu_tuning *tuning, const char *list, cmill_error *error);

#endif
